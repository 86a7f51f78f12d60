"""The public API is whole: exported, exactly typed, documented, and alike from one function to the next."""

import ast
import dataclasses
import functools
import importlib
import inspect
import pkgutil
import re
import runpy
from pathlib import Path

import pytest

import covary as cv
from tests.reference import PROJECT

REFERENCE = runpy.run_path(str(PROJECT / "docs/make_api.py"))
FUNCTIONS = [name for name in cv.__all__ if name.islower()]
CLASSES = REFERENCE["RESULTS"]
WAITING = cv.read(PROJECT / "examples/waiting_list.csv").head(300)


def parameters(name):
    return inspect.signature(getattr(cv, name)).parameters


def test_type_checkers_see_what_is_exported():
    stub = ast.parse(Path(cv.__file__).with_suffix(".pyi").read_text())
    imports = [node for node in stub.body if isinstance(node, ast.ImportFrom)]
    declared = {alias.asname: node.module for node in imports for alias in node.names}
    assert declared == {name: getattr(cv, name).__module__ for name in cv.__all__}


def test_every_result_class_is_exported():
    for module in pkgutil.walk_packages(cv.__path__, "covary."):
        if not module.name.endswith("__main__") and ".spark" not in module.name:
            importlib.import_module(module.name)

    def leaves(base):
        children = [child for child in base.__subclasses__() if child.__module__.startswith("covary.")]
        if base is cv.Model:  # An estimator's own subclass only prints and plots in its own way.
            return [base]
        return [leaf for child in children for leaf in leaves(child)] or [base]

    assert {leaf.__name__ for leaf in leaves(cv.Result)} - set(cv.__all__) == set()


def returned(function):
    annotation = inspect.signature(function).return_annotation
    assert annotation is not inspect.Signature.empty
    return annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_says_what_it_returns(name):
    function = getattr(cv, name)
    assert list(REFERENCE["docstring_sections"](function)) == ["Summary", "Args", "Returns", "Example"]
    assert "Any" not in [part.strip() for part in returned(function).split("|")]


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_documents_its_attributes_and_methods(name):
    owner = getattr(cv, name)
    documented = {word for key in REFERENCE["attributes"](owner) for word in key.split(", ")}
    public = set()
    for base in REFERENCE["own_classes"](owner):
        public |= set(vars(base).get("__annotations__", ())) if dataclasses.is_dataclass(base) else set()
        public |= {
            key
            for key, member in vars(base).items()
            if isinstance(member, property | functools.cached_property)
        }
    assert {key for key in public if key[0] != "_"} - documented == set()

    for method, function in REFERENCE["methods"](owner).items():
        assert inspect.getdoc(function), method
        assert not re.fullmatch(r"(typing\.)?Any", returned(function)), method


CHOOSERS = {
    "profile": lambda **options: cv.profile(WAITING, **options).columns,
    "outliers": lambda **options: cv.outliers(WAITING, **options).columns,
    "correlate": lambda **options: cv.correlate(WAITING, **options).columns,
    "covariance": lambda **options: cv.covariance(WAITING, **options).columns,
    "associate": lambda **options: cv.associate(WAITING, **options).columns,
    "information": lambda **options: cv.information(WAITING, **options).columns,
    "drift": lambda **options: cv.drift(WAITING, WAITING, **options).columns,
    "pca": lambda **options: cv.pca(WAITING, **options).columns,
    "conditioning": lambda **options: cv.conditioning(WAITING, gram=True, **options).columns,
    "normalize": lambda **options: [
        step.column for step in cv.normalize(WAITING, recipe=True, **options).steps
    ],
    "discretize": lambda **options: [
        step.column for step in cv.discretize(WAITING, 3, recipe=True, **options).steps
    ],
    "rank": lambda **options: cv.rank(WAITING, "wait_weeks", **options).columns,
    "segments": lambda **options: cv.segments(WAITING, "wait_weeks", **options).columns,
    "select": lambda **options: cv.select(WAITING, **options).kept,
    "distances": lambda **options: cv.distances(WAITING, **options).columns,
    "nearest": lambda **options: cv.nearest(WAITING, **options).columns,
}


def test_whatever_takes_columns_is_tried_below():
    assert set(CHOOSERS) == {name for name in FUNCTIONS if "columns" in parameters(name)}


@pytest.mark.parametrize("name", CHOOSERS)
def test_exclude_leaves_out_a_column_that_would_be_used(name):
    used = CHOOSERS[name]
    assert "age" in used()
    assert set(used(exclude="age")) == set(used()) - {"age"}
    assert set(used(columns=["age", "bmi", "distance_km"], exclude=["age"])) == {"bmi", "distance_km"}
    with pytest.raises(cv.CovaryError, match="Did you mean 'age'"):
        used(exclude="agee")
