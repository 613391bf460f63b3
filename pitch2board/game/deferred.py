"""A model whose fields are made when they are first read.

An observation holds over a hundred objects, and most agents look at few of them.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, TypeAdapter

_OWN_DICT = vars(BaseModel)["__dict__"]
_SOURCE = "<source>"


class Deferred(BaseModel):
    @classmethod
    def drawing_on(cls, source: Mapping[str, Any]) -> Self:
        """`source` is asked once for each field, and what it gives is validated then."""
        model = cls.__new__(cls)
        model.__setstate__(
            {"__dict__": {_SOURCE: source}, "__pydantic_fields_set__": {*_checks(cls)}}
        )
        model.model_post_init(None)
        return model

    def _whole(self) -> dict[str, Any]:
        own: dict[str, Any] = _OWN_DICT.__get__(self)
        if _SOURCE in own:
            _OWN_DICT.__set__(
                self, own := {name: getattr(self, name) for name in _checks(type(self))}
            )
        return own

    if not TYPE_CHECKING:
        # Dumping, copying, comparing, pickling and assigning all go through this.
        __dict__ = property(_whole, _OWN_DICT.__set__)

        def __getattr__(self, name: str) -> Any:
            own, check = _OWN_DICT.__get__(self), _checks(type(self)).get(name)
            if check and _SOURCE in own:
                own.setdefault(name, check(own[_SOURCE][name]))
            return own[name] if name in own else super().__getattr__(name)


@cache
def _checks(model: type[BaseModel]) -> dict[str, Callable[[Any], Any]]:
    return {
        name: TypeAdapter(field.rebuild_annotation()).validator.validate_python
        for name, field in model.model_fields.items()
    }
