"""The reference data, which is kept outside the project. Without it tests skip, except in CI."""

import json
import os
from pathlib import Path

import polars as pl
import pytest

PROJECT = Path(__file__).parents[1]
FOLDER = Path(os.environ.get("COVARY_REFERENCE", PROJECT.parent / "shared" / "reference"))
ABSENT = "the reference data is absent; set COVARY_REFERENCE to its folder"


def path(name):
    need(FOLDER.is_dir(), ABSENT)
    return FOLDER / name


def table(name):
    return pl.read_parquet(path(f"tables/{name}.parquet"))


def r_table(name):
    return pl.read_csv(path(f"r/{name}.csv"), infer_schema_length=None)


def r_cases(kind):
    """The cases of one kind that R computed, ready for parametrize."""
    if not FOLDER.is_dir() and not os.environ.get("CI"):
        return [pytest.param(None, marks=pytest.mark.skip(reason=ABSENT))]
    cases = json.loads(path("r/expected.json").read_text())
    return [pytest.param(case, id=case["id"]) for case in cases if case["kind"] == kind]


def model_cases(wanted):
    """The models that R fitted whose call has the keyword `wanted`, or the family, ready for parametrize."""
    if not FOLDER.is_dir() and not os.environ.get("CI"):
        return [pytest.param(None, marks=pytest.mark.skip(reason=ABSENT))]
    cases = json.loads(path("models/expected.json").read_text())
    chosen = [
        case for case in cases if wanted in (*case["call"], case["call"].get("family"), *case["values"])
    ]
    return [pytest.param(case, id=case["id"]) for case in chosen]


def model_table(name):
    return pl.read_csv(path(f"models/{name}.csv"), infer_schema_length=None)


def nist_certified():
    return json.loads(path("nist/certified.json").read_text())


def need(available, reason):
    """Skip for want of the reference data or a program, except in CI, where that is a failure."""
    if available:
        return
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
