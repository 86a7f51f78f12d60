"""The one JIT policy: cached, free of the GIL, and never assuming that NaN cannot occur."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from covary._numeric import progress

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F, **options: Any) -> F:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(F, numba.njit(**options)(function))


def kernel(function: F) -> F:
    """Compile a serial kernel whose arithmetic runs exactly as written."""
    return compiled(function)


def summing_kernel(function: F) -> F:
    """Compile a serial kernel whose sums may be reordered, so that they vectorise."""
    return compiled(function, fastmath={"reassoc", "contract", "nsz"})


def inlined(function: F) -> F:
    """A helper for kernels. Keep it in their file: the cache does not see changes to other files."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


class _FirstCompilation(event.Listener):
    announced = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.announced and compilation.data["dispatcher"].py_func.__module__.startswith("covary."):
            self.announced = True
            progress.say("Compiling covary's kernels for this machine. Later runs skip this.")

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompilation())
