"""Commands on a live rig. They import the library only when called."""

COMMANDS = {
    "down": "camrig.emulator.commands.live:down",
    "status": "camrig.emulator.commands.live:status",
    "logs": "camrig.emulator.commands.live:logs",
    "exec": "camrig.emulator.commands.live:exec_",
    "capture": "camrig.emulator.commands.capture:capture",
    "forward": "camrig.emulator.commands.live:forward",
}
