"""A cached property for work that threads do side by side."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class once(Generic[T]):
    """Before Python 3.12, `functools.cached_property` lets only one instance of a class work at a time."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: Any = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        # If two threads work it out, both get the first answer.
        return vars(instance).setdefault(self.compute.__name__, self.compute(instance))
