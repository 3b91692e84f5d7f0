"""`reference.py DIR` writes reference.md and scenario.schema.json there, from the code."""

import inspect
import json
import sys
from pathlib import Path

from camrig.bench.schema import TEXT, resolve, schema
from camrig.firmware_stubs.quirks import Quirk

SCHEMA = schema()
DEFS = SCHEMA["$defs"]
HEAD = """\
# Reference

Every key of a [scenario](scenarios.md), and every [fault](faults.md), [check](checks.md) and
[quirk](misbehaviours.md). `make docs` makes this page from the code. Durations, rates, sizes and
shares are [quantities](scenarios.md#quantities).
"""


def link(reference):
    name = resolve(DEFS, reference)["title"]
    return f"[{name}](#{name.lower()})"


def type_of(its):
    if "$ref" in its:
        return link(its)
    if "title" in its:
        return its["title"]
    if "enum" in its:
        return ", ".join(f"`{value}`" for value in its["enum"])
    options = [each for each in its.get("anyOf", []) if each.get("type") != "null"]
    if options and options[-1] == {"type": "string"}:
        return "name"
    if len(options) == 2:
        one = type_of(options[0]).removesuffix(", or a list")
        return f"{one}, or a {'range' if 'prefixItems' in options[1] else 'list'}"
    if options:
        return type_of(options[0])
    if "prefixItems" in its:
        return f"[{', '.join(map(type_of, its['prefixItems']))}]"
    if "items" in its:
        return f"list of {type_of(its['items'])}"
    if values := [*its.get("patternProperties", {}).values(), its.get("additionalProperties")][0]:
        return f"name: {type_of(values)}"
    if its["type"] not in (TEXT, "string"):
        return its["type"]
    return "path" if its.get("format") == "path" else "text"


def default_of(model, key):
    if key in model.get("required", []):
        return "required"
    if (value := model["properties"][key].get("default")) is None:
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value).removesuffix('.0')}`"


def table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) if rows else ""


def section(title, model, leave_out=()):
    rows = [
        [f"`{key}`", type_of(its), default_of(model, key), its.get("description", "")]
        for key, its in model["properties"].items()
        if key not in leave_out and its.get("type") != "null"
    ]
    parts = [f"{title}\n", f"{model['description']}\n" if "description" in model else ""]
    return "\n".join(filter(None, [*parts, table(["Key", "Type", "Default", "Meaning"], rows)]))


def below(value, found):
    """The models that a part of the schema leads to, in the order of a file."""
    if isinstance(value, dict) and "$ref" in value:
        model = resolve(DEFS, value)
        if model not in found and model["title"] not in ("Fault", "Check"):
            found.append(model)
            below(model["properties"], found)
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            below(each, found)
    return found


def family(name):
    """The keys that most kinds share stand once, at the top."""
    base, own = DEFS[name], name.lower()
    kinds = [resolve(DEFS, case["then"]) for case in base["allOf"]]
    keys = [pair for kind in kinds for pair in kind["properties"].items()]
    common = {key: its for key, its in keys if keys.count((key, its)) > 0.75 * len(kinds)}
    top = {"properties": base["properties"] | common, "required": [own, "target"]}
    yield section(f"## {name}", base | top)
    for kind in kinds:
        same = [key for key, its in kind["properties"].items() if its == common.get(key)]
        yield section(f"### `{kind['properties'][own]['const']}`", kind, [own, *same])


def needs(quirk):
    found = ["/".join(quirk.protocols).upper()]
    if quirk.transport:
        found[0] += f" over {quirk.transport.upper()}"
    if quirk.codecs != Quirk.codecs:
        found.append(" or ".join(quirk.codecs))
    return ", ".join(found + ["a password"] * quirk.needs_password)


def pages():
    parts = [
        HEAD,
        section("## Scenario", SCHEMA),
        *(section(f"### {it['title']}", it) for it in below(SCHEMA["properties"], [])),
        *family("Fault"),
        *family("Check"),
        "## Quirks\n",
        *(
            f"### `{name}`\n\nNeeds {needs(quirk)}. {inspect.getdoc(quirk)}\n"
            for name, quirk in sorted(Quirk.family.items())
        ),
    ]
    return {
        "reference.md": "\n".join(parts),
        "scenario.schema.json": json.dumps(SCHEMA, indent=1) + "\n",
    }


if __name__ == "__main__":
    for name, text in pages().items():
        Path(sys.argv[1], name).write_text(text)
