"""Standard output that is full, closed or not Unicode, and arguments on Windows."""

import os
import subprocess
import sys

import pytest
import typer.main

from covary.cli import main
from tests.process.children import posix_only, python

CP1252 = os.environ | {"PYTHONIOENCODING": "cp1252"}
TABLE = b"x,y\n1,4\n2,2\n3,3\n4,1\n"


def command(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "input": TABLE} | options
    return subprocess.run([sys.executable, "-m", "covary", *arguments], timeout=600, **options)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("arguments", [["inspect", "-"], ["--version"], ["--help"]])
def test_a_full_standard_output_is_one_line_of_error(arguments):
    with open("/dev/full", "w") as full:
        done = command(*arguments, stdout=full)
    (line,) = done.stderr.decode().splitlines()
    assert line.startswith("Error: ")
    assert "No space left" in line
    assert done.returncode == 2


@posix_only
def test_a_closed_standard_output_is_one_line_of_error():
    done = command("inspect", "-", preexec_fn=lambda: os.close(1))
    (line,) = done.stderr.decode().splitlines()
    assert line.startswith("Error: Cannot write to standard output: it is closed.")
    assert done.returncode == 2


@posix_only
def test_a_closed_standard_error_loses_only_the_notes():
    done = command("inspect", "absent.csv", preexec_fn=lambda: os.close(2))
    assert (done.returncode, done.stdout) == (2, b"")


@posix_only
def test_a_pipe_whose_reader_has_left_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = command("inspect", "-", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_the_command_is_readable_under_cp1252():
    printed = command("correlate", "-", "--explain", env=CP1252).stdout.decode("cp1252")
    assert "r = Sxy ÷ sqrt(Sxx · Syy)" in printed
    assert "Sxx = sum(x - xbar)²" in printed
    assert "\\u" not in printed


def test_the_help_is_readable_under_cp1252():
    assert b"Examine M'M" in command("conditioning", "--help", env=CP1252).stdout


def test_a_result_can_be_printed_under_cp1252():
    script = """
        result = cv.correlate({"\\u5e74": [1, 2, 3, 4], "y": [4, 2, 3, 1]})
        print(result, result.explain())
    """
    done = python(script, env=CP1252, encoding="cp1252")
    assert done.returncode == 0, done.stderr
    assert "from -1 to +1" in done.stdout
    assert "\\u5e74" in done.stdout


def test_typer_is_told_not_to_expand_patterns_on_windows(monkeypatch):
    settings = {}
    monkeypatch.setattr(
        typer.main, "get_command", lambda app: lambda arguments, **more: settings.update(more)
    )
    main(["profile", "visits/*.csv"])
    assert settings["windows_expand_args"] is False
