"""A pydantic model that builds each field only when the field is first read.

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
        """An instance that looks a field up in `source`, and validates it, on first reading."""
        model = cls.__new__(cls)
        state = {"__dict__": {_SOURCE: source}, "__pydantic_fields_set__": {*_checks(cls)}}
        model.__setstate__(state | {"__pydantic_extra__": None, "__pydantic_private__": None})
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
        # pydantic reads `__dict__` to dump, copy, compare, pickle or assign, so that builds all.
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


def apply() -> type[Deferred]:
    """Return the base class, once a trial model has behaved as an ordinary one does."""

    class Trial(Deferred):
        numbers: list[int]

    uses: tuple[Callable[[Trial], object], ...] = (
        lambda model: model,
        lambda model: model.numbers,
        Trial.model_dump_json,
        Trial.model_copy,
        Trial.__getstate__,
    )
    for use in uses:
        if use(Trial.drawing_on({"numbers": ["1"]})) != use(Trial(numbers=[1])):
            raise RuntimeError("a trial model differs from an ordinary one")
    return Deferred
