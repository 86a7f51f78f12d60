"""Each schema's keys are those of its newest stored file, and a file that does not fit them is refused."""

import dataclasses
import json
from pathlib import Path

import pandas as pd
import pytest

import covary as cv
from covary._io.typed_json import Record
from covary.recipes import schema as recipe_schema
from covary.regression import schema as model_schema

FOLDER = Path(__file__).parent
FORMATS = {"model": (cv.Model, model_schema), "recipe": (cv.Recipe, recipe_schema)}
HEADER = ("format", "version", "sha256")
# The records that the stored files happen not to hold.
OTHER_RECORDS = {
    "model": [
        "type columns fill",
        "type name terms columns factors",
        "column",
        "column levels",
        "number",
        "call args",
        "call args options state width",
        "alphas estimates standardized loss loss_se",
        "prior_sd sd low high",
        "estimator content",
    ],
    "recipe": [
        "shift",
        "values counts normal",
        "method ddof keep_stats",
        "storage kind levels outline",
        "value flags_missing",
        "codes labels shares pools_rest flags_missing",
    ],
}
KEYED_BY_DATA = ("skipped", "reference", "gaps", "tests", "vif", "identities", "rare_levels", "spans")
KEYED_BY_DATA += ("facts", "inputs")


def newest(kind):
    return FOLDER / f"{kind}-{FORMATS[kind][1].FORMAT.version}.json"


def stored(kind):
    return json.loads(newest(kind).read_text())


def record_keys(value, name=None):
    """The keys of each record in a document, in order."""
    if isinstance(value, list):
        for item in value:
            yield from record_keys(item)
    elif isinstance(value, dict):
        if name not in KEYED_BY_DATA:
            yield " ".join(key for key in value if key not in HEADER)
        for key, item in value.items():
            yield from record_keys(item, key)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_schema_has_the_keys_of_its_stored_file(kind):
    _, schema = FORMATS[kind]
    records = [record for record in Record.__subclasses__() if record.__module__ == schema.__name__]
    declared = {" ".join(field.name for field in dataclasses.fields(record)) for record in records}
    assert declared == {*record_keys(stored(kind)), *OTHER_RECORDS[kind]}


@pytest.mark.parametrize("kind", FORMATS)
def test_the_newest_file_is_saved_again_as_it_was(kind, tmp_path):
    original = newest(kind)
    FORMATS[kind][0].load(original).save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_text() == original.read_text()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            '"spread": 40.0',
            '"spread": "wide"',
            "at ['steps'][0]['parameters']['spread'], 'wide' is not a",
        ),
        ('"spread": 40.0', '"spread": "inf"', "inf is not a finite number"),
        ('"spread": 40.0', '"spread": true', "True is not a number"),
        ('"spread": 40.0,', "", "it lacks 'spread'"),
        ('"spread": 40.0', '"spread": 40.0, "slope": 1', "'slope' is not a known key"),
        ('"minmax"', '"cuts"', "its parameters do not fit 'cuts'"),
        ('"integer"', '"whole"', "'whole' is not one of"),
        ('"asked for"', r'"\ud800"', "is not text"),
        ('"min":', r'"\ud800":', "is not text"),
    ],
)
def test_damage_is_named(old, new, cause, tmp_path):
    path = tmp_path / "recipe.json"
    path.write_text(json.dumps(stored("recipe")).replace(old, new))
    with pytest.raises(cv.CovaryError) as caught:
        cv.Recipe.load(path)
    assert caught.value.code == "damaged_document"
    assert cause in str(caught.value)


@pytest.mark.parametrize("fit", [cv.regress, cv.prepare])
def test_half_of_a_surrogate_pair_is_never_saved(fit, tmp_path):
    table = pd.DataFrame({"x": [1.0, 2, 4, 8], "y": [1.0, 3, 2, 5]})
    result = dataclasses.replace(fit(table, target="y"), notes=["\ud800"])
    with pytest.raises(cv.CovaryError, match="surrogate"):
        result.save(tmp_path / "file.json")
    assert not list(tmp_path.iterdir())


def test_a_model_with_the_deepest_formula_can_be_saved(tmp_path):
    table = {"x": [1.0, 2, 4, 8], "y": [1.0, 3, 2, 5]}
    model = cv.regress(table, formula=f"y ~ I({'-' * 146}x + True)")
    model.save(tmp_path / "model.json")
    assert cv.Model.load(tmp_path / "model.json").predict(table).tolist() == model.predict(table).tolist()
