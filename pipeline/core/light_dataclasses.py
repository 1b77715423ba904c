"""Dataclasses for the code that hooks and a no-op build run, which have no time to import `dataclasses`."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")
_BORROWED = ("__dataclass_fields__", "__dataclass_params__", "__eq__", "__hash__", "__match_args__", "__repr__")
_SINCE_3_13 = ("__replace__",) * (sys.version_info >= (3, 13))


@dataclass_transform()
def record(*, frozen: bool = False) -> Callable[[type[T]], type[T]]:
    """Like `dataclass`, which is imported only when a record is compared, printed, or given to that module.

    A list or a dict as a default is copied for each record.
    """

    def decorate(kind: Any) -> Any:
        names = tuple(kind.__annotations__)
        defaults = {name: vars(kind)[name] for name in names if name in vars(kind)}

        @cache
        def real() -> type:
            from dataclasses import field, make_dataclass

            factories = {name: value.copy for name, value in defaults.items() if isinstance(value, list | dict)}
            given = defaults | {name: field(default_factory=make) for name, make in factories.items()}
            return make_dataclass(kind.__name__, kind.__annotations__.items(), namespace=given, frozen=frozen)

        def fill(self: object, *values: object, **named: object) -> None:
            fields = {name: each.copy() if isinstance(each, list | dict) else each for name, each in defaults.items()}
            given = dict(zip(names, values, strict=False), **named)
            if len(given) != len(values) + len(named) or (fields := fields | given).keys() != set(names):
                real()(*values, **named)  # it says which argument is wrong
            vars(self).update((name, fields[name]) for name in names)

        kind.__init__ = fill
        for name in (*_BORROWED, *_SINCE_3_13, *("__setattr__", "__delattr__") * frozen):
            setattr(kind, name, _Borrowed(real, name))
        return kind

    return decorate


class _Borrowed:
    """An attribute that is taken from a real dataclass with the same fields."""

    def __init__(self, real: Callable[[], type], name: str) -> None:
        self._real, self._name = real, name

    def __get__(self, instance: object, owner: type) -> Any:
        found = vars(self._real())[self._name]
        return found.__get__(instance, owner) if callable(found) else found
