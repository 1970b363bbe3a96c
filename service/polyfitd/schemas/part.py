"""The parts of a reply: attributes for the library, and objects in JSON. Nothing is copied or checked on the way out.

@part
class Example(Part):
    rmse: float = about("Always there.")
    truth: Numbers | None = optional("Left out of the JSON unless it is set, and read as None until then.")
"""

import dataclasses
import operator
from functools import cache, reduce
from types import NoneType, SimpleNamespace
from typing import TYPE_CHECKING, Annotated, Any, NotRequired, TypeVar, cast, dataclass_transform, get_args

from pydantic import Field, GetCoreSchemaHandler, GetPydanticSchema
from pydantic_core import CoreSchema
from typing_extensions import TypedDict

if TYPE_CHECKING:

    class _Namespace:  # a type checker would allow a SimpleNamespace any attribute
        pass

else:
    _Namespace = SimpleNamespace


class Part(_Namespace):
    """Built by SimpleNamespace's C constructor. orjson takes it for a dataclass, and writes its `__dict__`."""

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: object, handler: GetCoreSchemaHandler) -> CoreSchema:
        return handler.generate_schema(_as_typed_dict(cast(Any, cls)))


_Part = TypeVar("_Part", bound=Part)


def about(description: str) -> Any:
    """A field that is always set."""
    return dataclasses.field(metadata={"description": description})


def optional(description: str, *, nullable: bool = False) -> Any:
    """A field of type `... | None` that may be left unset. Only a `nullable` one may be set to None."""
    return dataclasses.field(default=None, metadata={"description": description, "is_never_null": not nullable})


@dataclass_transform(kw_only_default=True, field_specifiers=(about,))
def part(cls: type[_Part]) -> type[_Part]:
    return dataclasses.dataclass(init=False, repr=False, eq=False, kw_only=True)(cls)


def written_as(kind: object) -> GetPydanticSchema:
    """For `Annotated`: the type that the OpenAPI document gives."""
    return GetPydanticSchema(lambda _source, handler: handler(kind))


@cache
def _as_typed_dict(cls: Any) -> Any:
    """pydantic would document a dataclass's unset fields as null, and a TypedDict's as absent."""
    fields: dict[str, object] = {}
    for field in dataclasses.fields(cls):
        kind: Any = field.type
        if field.metadata.get("is_never_null"):
            kind = reduce(operator.or_, (each for each in get_args(kind) if each is not NoneType))
        kind = Annotated[kind, Field(description=field.metadata["description"])]
        fields[field.name] = NotRequired[kind] if field.default is None else kind
    twin = cast(Any, TypedDict)(cls.__name__, fields)
    twin.__doc__ = cls.__doc__
    return twin
