"""A YAML file as plain data that remembers its lines.

Every scalar stays text until a model reads it, so `0123`, `1.10` and `no` mean what was typed.
"""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer, ComposerError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from camrig.emulator.model import Location
from camrig.errors import UsageError

MOST_BYTES, MOST_VALUES, DEEPEST = 1_000_000, 200_000, 30


class _Untagged(Composer):
    """YAML would drop the `!` of `run: ! grep ERROR log`, and so reverse what the command says."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.parser.peek_event()
        if (tag := getattr(event, "tag", None)) and not tag.startswith("tag:yaml.org,2002:"):
            problem = f'YAML takes "{tag}" for a tag; put quotes around a value that starts with !'
            raise ComposerError(problem=problem, problem_mark=event.start_mark)
        return super().compose_node(parent, index)


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Location, int] = {}
        self._values = 0
        try:
            with open(path, "rb") as file:
                content = file.read(MOST_BYTES + 1)
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}") from None
        if len(content) > MOST_BYTES:
            raise self.error((), f"a scenario may have {MOST_BYTES} bytes; use `count` and globs")
        yaml = YAML(typ="safe", pure=True)
        yaml.Composer, yaml.max_depth = _Untagged, DEEPEST
        try:
            root = yaml.compose(content)
        except MarkedYAMLError as error:
            if (at := content.find(":\N{NO-BREAK SPACE}".encode())) >= 0:  # pasted from a web page
                line = content[:at].count(b"\n") + 1
                raise UsageError(
                    f"{path}:{line}: a no-break space follows the colon; type a plain one"
                ) from None
            raise self._syntax_error(error) from None
        except YAMLError as error:
            line = content[: getattr(error, "position", 0)].count(b"\n") + 1
            raise UsageError(
                f"{path}:{line}: this is not UTF-8 text; "
                "save it as UTF-8, and remove any control characters"
            ) from None
        except (ValueError, OverflowError, AssertionError):  # ruamel's, for `\U` and `%YAML`
            culprit = re.search(rb"\\U(?!000|0010)|%YAML", content)
            line = content[: culprit.start() if culprit else 0].count(b"\n") + 1
            raise UsageError(
                f"{path}:{line}: a bad escape or directive; put backslashes in single quotes"
            ) from None
        if not isinstance(root, MappingNode):
            raise self.error((), "a scenario is a mapping with `zones`; `camrig init` writes one")
        self.data: dict[str, Any] = self._read(root, ())

    def error(self, location: Location, message: str) -> UsageError:
        return UsageError(f"{self.path}:{self.line(location)}: {message}")

    def line(self, location: Location) -> int:
        """Of the nearest thing at or above that place."""
        above = (location[:depth] for depth in range(len(location), 0, -1))
        return next((self._lines[place] for place in above if place in self._lines), 1)

    def _syntax_error(self, error: MarkedYAMLError) -> UsageError:
        mark = error.problem_mark or error.context_mark
        problem = str(error.problem or error.context).split("\n")[0]
        hint = ""
        if "alias" in problem or "alias" in str(error.context):
            hint = '; put quotes around a value that starts with *, as in "*.mkv"'
        elif "'\\t'" in problem:
            hint = "; indent with spaces, not tabs"
        elif "mapping values" in problem:
            hint = '; check the indentation, and put quotes around a value that holds ": "'
        elif "depth" in problem:
            problem = f"a scenario may nest {DEEPEST} levels deep"
        elif error.context_mark and error.context_mark.line != mark.line:
            hint = f" ({error.context} from line {error.context_mark.line + 1})"
        return UsageError(f"{self.path}:{mark.line + 1}: {problem}{hint}")

    def _read(self, node: Node, location: Location) -> Any:
        self._values += 1 + len(node.value) // 100  # so that aliases of a long text count too
        if self._values > MOST_VALUES or len(location) > DEEPEST:
            raise self.error(
                location, f"aliases expand past {MOST_VALUES} values or {DEEPEST} levels"
            )
        if isinstance(node, MappingNode):
            return self._read_mapping(node, location)
        if isinstance(node, SequenceNode):
            for place, item in enumerate(node.value):
                self._lines[(*location, place)] = item.start_mark.line + 1
            return [self._read(item, (*location, place)) for place, item in enumerate(node.value)]
        self._check_text(node.value, location)
        return None if str(node.tag).endswith(":null") else node.value

    def _check_text(self, text: str, location: Location) -> None:
        if re.search("[\ud800-\udfff]", text):
            raise self.error(location, "this holds half a character: type it, or use \\UXXXXXXXX")

    def _read_mapping(
        self, node: MappingNode, location: Location, merges: int = 0
    ) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for key, value in node.value:
            if str(key.tag).endswith(":merge"):
                for other in reversed(value.value if isinstance(value, SequenceNode) else [value]):
                    self._values += 1
                    if (
                        not isinstance(other, MappingNode)
                        or merges > DEEPEST
                        or self._values > MOST_VALUES
                    ):
                        raise self.error(location, "`<<` takes mappings, and not without end")
                    merged |= self._read_mapping(other, location, merges + 1)
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key.value, str):
                raise self.error(location, "a key must be plain text; put quotes around braces")
            if not str(key.tag).endswith(":merge"):
                place, first = (*location, key.value), self.line((*location, key.value))
                self._lines[place] = key.start_mark.line + 1
                self._check_text(key.value, place)
                if key.value in own:
                    raise self.error(place, f'"{key.value}" is already on line {first}: rename one')
                own[key.value] = self._read(value, place)
        return merged | own
