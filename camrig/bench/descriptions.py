"""What a model's keys mean: the docstrings under its fields.

Pydantic can read them too, but it would then parse the source each time that camrig starts.
"""

import ast
import inspect
from functools import cache
from itertools import pairwise
from textwrap import dedent

from camrig.emulator.model import Model


@cache
def _own(model: type) -> dict[str, str]:
    (definition,) = ast.parse(dedent(inspect.getsource(model))).body
    assert isinstance(definition, ast.ClassDef)
    found = {}
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(text))):
                found[name] = " ".join(text.split())
    return found


def descriptions(model: type[Model]) -> dict[str, str]:
    """By field name, inherited ones included."""
    owners = (owner for owner in reversed(model.__mro__) if issubclass(owner, Model))
    return {name: text for owner in owners for name, text in _own(owner).items()}
