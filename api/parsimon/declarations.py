"""What components declare, as plain values, for the reference, the listing and the workbench."""

import inspect
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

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
        kind = self.type.__name__ if type(self.type) is type else str(self.type)
        limits = ", ".join(f"{BOUNDS[key]} {value:g}" for key, value in self.bounds.items())
        text = ", ".join(map(repr, self.choices)) or f"{kind.replace('typing.', '')} {limits}"
        return text.strip() + " or None" * self.optional


def summary(component: type) -> str:
    return inspect.cleandoc(component.__doc__ or "").partition("\n")[0]


def parameters(model: type[BaseModel]) -> list[Parameter]:
    return [_parameter(name, field) for name, field in model.model_fields.items()]


def _parameter(name: str, field: FieldInfo) -> Parameter:
    kind: Any = field.annotation
    constraints, members = list(field.metadata), get_args(kind)
    optional = get_origin(kind) in (Union, UnionType) and len(members) == 2 and NoneType in members
    if optional:
        kind = next(member for member in members if member is not NoneType)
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
        help=" ".join((field.description or next(texts, "")).split()),
    )
