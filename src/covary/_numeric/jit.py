"""The one JIT policy: cached, free of the GIL, and never assuming that NaN cannot occur."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import codegen, event

from covary._numeric import progress

F = TypeVar("F", bound=Callable[..., Any])

HAS_FEW_REGISTERS = "-avx512f" in codegen.get_host_cpu_features()
"""Whether this is x86 with 16 vector registers and not 32. A loop that needs more spills its sums."""


def compiled(function: F, **options: object) -> F:
    """Compile a kernel with covary's options for Numba, and these besides.

    It cannot allocate. That spares it the counting of references, which is slow to compile and to run.
    """
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False} | options
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(F, numba.njit(**options)(function))


def kernel(function: F) -> F:
    """Compile a serial kernel whose arithmetic runs exactly as written."""
    return compiled(function)


def allocating_kernel(function: F) -> F:
    """Compile a `kernel` that makes arrays of its own."""
    return compiled(function, _nrt=True)


def summing_kernel(function: F) -> F:
    """Compile a serial kernel whose sums may be reordered, so that they vectorise."""
    return compiled(function, fastmath={"reassoc", "contract", "nsz"})


def inlined(function: F) -> F:
    """A helper for kernels. Keep it in their file: the cache does not see changes to other files."""
    return cast(F, numba.njit(inline="always", error_model="numpy")(function))


class _CompilationNotice(event.Listener):
    """Explains the first wait. Numba tells it of every compilation in the process, the user's too."""

    announced = False

    def on_start(self, compilation: event.Event) -> None:
        if not self.announced and _is_our_kernel(compilation.data["dispatcher"]):
            self.announced = True
            progress.say("Compiling covary's kernels for this machine. Later runs skip this.")

    def on_end(self, compilation: event.Event) -> None:
        pass


def _is_our_kernel(dispatcher: object) -> bool:
    """Assumes nothing of the user's code: a function made by `exec` has no module."""
    function = getattr(dispatcher, "py_func", None)
    module = getattr(function, "__module__", None)
    return isinstance(module, str) and module.startswith("covary.")


event.register("numba:compile", _CompilationNotice())
