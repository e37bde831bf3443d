"""What components declare, as plain values, for the reference, the listing and the workbench."""

import ast
import inspect
import linecache
import textwrap
from dataclasses import dataclass
from itertools import pairwise
from types import NoneType
from typing import Annotated, Any, Literal, TypeAliasType, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

BOUNDS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Any  # without its constraints, and without None
    optional: bool
    choices: tuple[Any, ...]
    bounds: dict[str, Any]  # by the keys of BOUNDS
    required: bool
    default: Any
    help: str

    @property
    def allowed(self) -> str:
        """Such as "float > 0, ≤ 1"."""
        origin, members = get_origin(self.type), get_args(self.type)
        if origin is Union:
            kind = " or ".join(map(_allowed, members))
        elif origin is list and members:
            kind = f"list of {_allowed(members[0])}"
        else:
            kind = self.type.__name__ if type(self.type) is type else str(self.type)
        limits = ", ".join(f"{BOUNDS[key]} {value:g}" for key, value in self.bounds.items())
        text = ", ".join(map(repr, self.choices)) or f"{kind.replace('typing.', '')} {limits}"
        return text.strip() + " or None" * self.optional


def summary(component: type) -> str:
    return inspect.cleandoc(component.__doc__ or "").partition("\n")[0]


def parameters(model: type[BaseModel]) -> list[Parameter]:
    texts = _help_in_cell(model) if model.__module__ == "__main__" else {}
    return [_parameter(n, field, texts.get(n, "")) for n, field in model.model_fields.items()]


def _help_in_cell(model: Any) -> dict[str, str]:
    """Parameters' docstrings. In a notebook only the methods know where the class's source is."""
    functions = (inspect.unwrap(f) for f in vars(model).values() if inspect.isfunction(f))
    files = [f.__code__.co_filename for f in functions if f.__module__ == "__main__"]
    if not files:
        return {}
    lines = linecache.getlines(files[0])[getattr(model, "__firstlineno__", 1) - 1 :]
    try:
        cell: Any = ast.parse(textwrap.dedent("".join(inspect.getblock(lines))))
        body = cell.body[0].body
    except SyntaxError, IndexError, AttributeError:
        return {}
    texts = {}
    for pair in pairwise(body):
        match pair:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                texts[name] = text
    return texts


def _allowed(kind: Any) -> str:
    return "None" if kind is NoneType else _parameter("", FieldInfo.from_annotation(kind)).allowed


def _unaliased(kind: Any) -> Any:
    return _unaliased(kind.__value__) if isinstance(kind, TypeAliasType) else kind


def _parameter(name: str, field: FieldInfo, text: str = "") -> Parameter:
    kind = _unaliased(field.annotation)
    constraints, members = list(field.metadata), get_args(kind)
    optional = get_origin(kind) is Union and len(members) == 2 and NoneType in members
    if optional:
        kind = _unaliased(next(member for member in members if member is not NoneType))
    if get_origin(kind) is Annotated:
        inner = FieldInfo.from_annotation(kind)
        kind, constraints = inner.annotation, constraints + inner.metadata
    found = ((key, getattr(item, key, None)) for key in BOUNDS for item in constraints)
    texts = (item for item in constraints if isinstance(item, str))
    return Parameter(
        name=name,
        type=kind,
        optional=optional,
        choices=get_args(kind) if get_origin(kind) is Literal else (),
        bounds={key: value for key, value in found if value is not None},
        required=field.is_required(),
        default=None if field.is_required() else field.get_default(call_default_factory=True),
        help=" ".join((field.description or next(texts, text)).split()),
    )
