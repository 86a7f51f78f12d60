"""Numba in a read-only install, and beside the user's own kernels."""

import os
import shutil
from pathlib import Path

import covary as cv
from tests.process.children import python


def test_it_runs_where_no_cache_can_be_written(tmp_path):
    package = tmp_path / "covary"
    shutil.copytree(Path(cv.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in each cache folder's place blocks even a user whom permissions do not.
    for folder in [package, *(path for path in package.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()
    blocked = str(package / "__pycache__")
    environment = os.environ | dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked)
    script = "print(cv.__file__, round(cv.correlate([[1, 1], [2, 3], [3, 2], [4, 4]]).matrix[0, 1], 9))"
    assert python(script, cwd=tmp_path, env=environment).stdout == f"{package / '__init__.py'} 0.8\n"


def test_the_users_own_kernel_compiles_whatever_its_module():
    done = python("""
        import numba, covary._numeric.jit
        from covary._numeric import progress
        progress.show_always()
        scope = {}
        exec("def double(x): return 2 * x", scope)
        scope["double"].__module__ = None
        print(numba.njit(scope["double"])(4))
    """)
    assert (done.stdout, done.stderr) == ("8\n", "")
