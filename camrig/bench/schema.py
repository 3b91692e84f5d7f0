"""The JSON Schema of scenario files, made from the models.

It lets an editor complete and explain keys. Only loading a scenario checks it in full.
"""

from collections.abc import Iterable
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from camrig.bench.checks import Check
from camrig.bench.descriptions import descriptions
from camrig.bench.faults import Fault
from camrig.bench.scenario import Scenario
from camrig.bench.soak.chaos import Choice
from camrig.emulator.camera_group import Cameras
from camrig.emulator.model import Model, key_of
from camrig.emulator.topology import Process
from camrig.firmware_stubs.models import CameraModel
from camrig.firmware_stubs.quirks import Quirk

TEXT = ["string", "number", "boolean"]  # camrig reads each scalar as typed; an editor does not


class _AsWritten(GenerateJsonSchema):
    """Allows what the models' validators allow: blanks, and one value in place of a list."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return super().str_schema(schema) | {"type": TEXT}

    def dict_schema(self, schema: core_schema.DictSchema) -> JsonSchemaValue:
        return super().dict_schema(schema) | {"type": ["object", "null"]}

    def function_before_schema(
        self, schema: core_schema.BeforeValidatorFunctionSchema
    ) -> JsonSchemaValue:
        made = super().function_before_schema(schema)
        if made.get("type") != "array":
            return made
        if "prefixItems" in made:
            return {"anyOf": [made["prefixItems"][0], made]}
        if "$ref" in made["items"]:
            return made | {"type": ["array", "null"]}
        one_or_more = {"anyOf": [made["items"], made]}  # an alias may put a list within the list
        return {"anyOf": [made["items"], made | {"items": one_or_more}]}

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        made, model = super().model_schema(schema), schema["cls"]
        meanings = descriptions(model)
        for name, field in model.model_fields.items():
            its = made["properties"][key_of(name)]
            if its.pop("default", None) not in (None, []) and field.default != {}:
                written = TypeAdapter(field.rebuild_annotation())
                its["default"] = written.dump_python(field.default, mode="json")
            if name in meanings:
                its["description"] = meanings[name]
        return made | {"type": ["object", "null"]}


def _offering(names: Iterable[str]) -> list[JsonSchemaValue]:
    """A plugin may add other names."""
    return [{"enum": sorted(names)}, {"type": "string"}]


def _choose_by(key: str, base: JsonSchemaValue, kinds: dict[str, JsonSchemaValue]) -> None:
    base["properties"][key] = {"description": f"Which {key}.", "anyOf": _offering(kinds)}
    base |= {"additionalProperties": True, "required": [key]}
    base["allOf"] = [
        {"if": {"properties": {key: {"const": name}}, "required": [key]}, "then": kinds[name]}
        for name in sorted(kinds)
    ]


def _key(reference: JsonSchemaValue) -> str:
    return str(reference["$ref"].rpartition("/")[2])


def resolve(defs: dict[str, JsonSchemaValue], reference: JsonSchemaValue) -> JsonSchemaValue:
    return defs[_key(reference)]


def schema() -> JsonSchemaValue:
    """With the faults, checks, quirks and models of any plugins that have been loaded."""
    ours: list[type[Model]] = [Scenario, Fault, Check, Choice, Process, Cameras]
    models = [*ours, *Fault.family.values(), *Check.family.values()]
    references, made = models_json_schema(
        [(model, "validation") for model in models], schema_generator=_AsWritten
    )
    defs = made["$defs"]
    # By reference, since a definition is renamed if a plugin has a class of the same name.
    def_of = {model: resolve(defs, references[model, "validation"]) for model in ours}
    faults, checks = (
        {name: references[kind, "validation"] for name, kind in family.family.items()}
        for family in (Fault, Check)
    )
    for family, kinds in ((Fault, faults), (Check, checks)):
        def_of[family]["properties"].pop("target", None)  # a partition has its own form
        _choose_by(family.key, def_of[family], kinds)

    def drawn(fault: JsonSchemaValue) -> JsonSchemaValue:
        own = [key for key in resolve(defs, fault)["properties"] if key != "at"]
        keys: dict[str, Any] = {key: {"$ref": f"{fault['$ref']}/properties/{key}"} for key in own}
        keys |= dict.fromkeys(def_of[Choice]["properties"], True)
        return {"properties": keys, "additionalProperties": False}

    _choose_by("fault", def_of[Choice], {name: drawn(fault) for name, fault in faults.items()})
    def_of[Process]["type"] = ["object", "string"]
    cameras = def_of[Cameras]["properties"]
    cameras["model"]["anyOf"] = _offering(CameraModel.family)
    quirk = {"anyOf": _offering(Quirk.family)}
    cameras["quirks"]["anyOf"] = [quirk, {"type": "array", "items": quirk}]
    root: JsonSchemaValue = defs.pop(_key(references[Scenario, "validation"]))
    root |= {"patternProperties": {"^x-": True}, "type": "object"}
    return {"$schema": GenerateJsonSchema.schema_dialect} | root | {"$defs": defs}
