"""The compiled loops. They share helpers across files, so each is cached under a digest of them all."""

import zlib
from pathlib import Path

from covary._numeric.jit import F, compiled

_DIGEST = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def bare_kernel(function: F, *, is_helper: bool = False) -> F:
    """Compile a kernel that is cached under the digest of this folder."""
    function.__qualname__ += f"_{_DIGEST:x}"
    return compiled(function, no_cpython_wrapper=is_helper)


def helper(function: F) -> F:
    """A bare kernel that only other kernels call, and that so needs no wrapper for Python."""
    return bare_kernel(function, is_helper=True)
