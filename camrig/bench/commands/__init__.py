"""The bench's commands. They import the library only when called, so that help is quick."""

COMMANDS = {
    "run": "camrig.bench.commands.runs:run",
    "check": "camrig.bench.commands.check:check",
    "report": "camrig.bench.commands.soaks:report",
    "soak": "camrig.bench.commands.soaks:soak",
    "replay": "camrig.bench.commands.soaks:replay",
    "shrink": "camrig.bench.commands.soaks:shrink",
    "exam": "camrig.bench.commands.exam:exam",
    "up": "camrig.bench.commands.runs:up",
    "cameras": "camrig.bench.commands.cameras:cameras",
    "fault": "camrig.bench.commands.faults:fault",
    "heal": "camrig.bench.commands.faults:heal",
    "init": "camrig.bench.commands.scenarios:init",
    "validate": "camrig.bench.commands.scenarios:validate",
    "schema": "camrig.bench.commands.scenarios:schema",
    "list": "camrig.bench.commands.scenarios:list_",
    "doctor": "camrig.bench.commands.doctor:doctor",
}
