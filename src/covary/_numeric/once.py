"""A cached property for work that threads do side by side."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class once(Generic[T]):
    """`functools.cached_property` without the lock that, before Python 3.12, all instances share."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        # If two threads compute it, both get the first answer.
        return vars(instance).setdefault(self.compute.__name__, self.compute(instance))
