"""What `table` puts in each cell, for every kind of model."""

import json

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import covary as cv
from covary.cli import main
from covary.export.numbers import decimals_for
from tests.export.reading import ROWS, excel_rows, printed

FEATURES = ["age", "sex"]
KINDS = {
    "absorbed": ("wait_weeks", {"absorb": "hospital", "cluster": "specialty"}, "within R²"),
    "mixed": ("wait_weeks", {"random": "specialty", "random_slopes": ["age"]}, "sd of age, by specialty"),
    "cox": ("wait_weeks", {"event": "ended"}, "events"),
    "quantile": ("wait_weeks", {"quantile": 0.9}, "loss explained"),
    "ordinal": ("grade", {"family": "ordinal"}, "0 | 1"),
    "multinomial": ("priority", {}, "deviance explained"),
    "imputed": (
        "wait_weeks",
        {"features": [*FEATURES, "bmi"], "missing": "impute", "imputations": 3},
        "imputations",
    ),
    "lasso": ("wait_weeks", {"penalty": "lasso", "alpha": 0.1}, "R²"),
    "negbin": ("missed_appointments", {"family": "negbin"}, "theta"),
    "logged": ("days_to_discharge", {"log_target": True}, "residual sd"),
}


def test_cells_match_statsmodels(waits, models):
    frame = waits.to_pandas()
    linear = smf.ols("wait_weeks ~ age + priority", frame).fit()
    logistic = smf.logit("long ~ age + priority", frame).fit(disp=False)
    term = "priority[T.Urgent]"

    cells = printed(cv.table(models, decimals=3))
    assert cells["Urgent"][1:] == [
        "{:.3f} ({:.3f} to {:.3f})".format(linear.params[term], *linear.conf_int().loc[term]),
        "{:.3f} ({:.3f} to {:.3f})".format(*np.exp([logistic.params[term], *logistic.conf_int().loc[term]])),
    ]
    assert cells["Routine"] == ["reference"] * 3
    assert cells["age"][0] == ""
    assert cells["observations"] == ["600"] * 3
    assert cells["R²"][1:] == [f"{linear.rsquared:.3f}", ""]

    with_errors = printed(cv.table(models, decimals=3, show="se", stars=True))
    assert with_errors["Urgent"][2] == f"{logistic.params[term]:.3f}*** ({logistic.bse[term]:.3f})"
    assert printed(cv.table(models, show="p"))["Urgent"][1].endswith("(<0.001)")


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_keeps_its_numbers_and_survives_a_file(waits, kind, tmp_path):
    target, options, own_row = KINDS[kind]
    model = cv.regress(waits, target, **{"features": FEATURES} | options)
    table = cv.table({kind: model}, ratios=False)
    assert all(printed(table)[own_row])

    table.save(tmp_path / "table.xlsx")
    numbers = np.array(
        [cell for row in excel_rows(tmp_path / "table.xlsx") for cell in row if type(cell) in (int, float)]
    )
    for value in np.concatenate([model.estimate, model.se, model.ci_low, model.ci_high]):
        assert np.isnan(value) or np.isclose(numbers, value, rtol=1e-14, atol=0).any()

    model.save(tmp_path / f"{kind}.json")
    assert str(cv.table(tmp_path / f"{kind}.json", ratios=False)) == str(table)
    assert table.plot().to_dict()["concat"]
    assert kind in str(table.explain())
    assert json.dumps(table.to_dict(), allow_nan=False)


def test_each_class_has_its_own_column(waits):
    model = cv.regress(waits, "priority", FEATURES, reference={"priority": "Soon"})
    table = cv.table(model, decimals=4)
    assert [header.lines[1] for header in table._exhibit.headers] == [
        "priority: Routine against Soon",
        "priority: Urgent against Soon",
    ]
    expected = [f"{model[f'{level}: sex=Male'].ratio:.4f}" for level in ["Routine", "Urgent"]]
    assert [cell.split()[0] for cell in printed(table)["Male"]] == expected


def test_models_with_other_references_share_their_rows(waits, models):
    other = cv.regress(waits, "wait_weeks", ["priority"], reference={"priority": "Soon"})
    cells = printed(cv.table([models["Crude"], other], decimals=1))
    assert list(cells)[:5] == ["priority", "Routine", "Soon", "Urgent", "intercept"]
    assert (cells["Routine"][0], cells["Soon"][1]) == ("reference", "reference")
    assert float(cells["Routine"][1].split()[0]) == -float(cells["Soon"][0].split()[0])


def test_a_term_without_an_estimate_says_why(waits):
    data = waits.with_columns(months=12 * pl.col("age"), leak=pl.col("wait_weeks") > 30)
    with pytest.warns(cv.CovaryWarning, match="Separation"):
        table = cv.table(cv.regress(data, "long", ["age", "months", "leak"]))
    assert (printed(table)["months"], printed(table)["leak"]) == (["aliased"], ["separated"])
    assert [note.split(":")[0] for note in table._exhibit.footnotes[-2:]] == ["Aliased", "Separated"]


def test_footnotes_say_what_cannot_be_compared(waits, models):
    def footnotes(**options):
        other = cv.regress(waits, "wait_weeks", **options)
        return " ".join(cv.table([models["Crude"], other])._exhibit.footnotes)

    assert footnotes(features=["age"]) == "Estimates come with 95% confidence intervals. Classical errors."
    assert "different numbers of rows" in footnotes(features=["bmi"], missing="complete")
    assert "Model 2: Without an intercept" in footnotes(features=["age"], intercept=False)
    assert "AICs cannot" in footnotes(features=["age"], event="ended")
    assert "Model 2: Estimates come with 90%" in footnotes(features=["age"], confidence=0.9)


def test_hidden_features_are_named_below(models):
    table = cv.table(models, features="priority", labels={"age": "Age", "priority=Soon": "In a month"})
    assert list(printed(table))[:5] == ["priority", "Routine", "In a month", "Urgent", "observations"]
    assert "Adjusted, Long: Also adjusted for Age." in table._exhibit.footnotes


def test_the_frame_stacks_the_models(models):
    frame = cv.table(models).to_frame()
    for name, model in models.items():
        own = frame.filter(model=name)
        assert own["term"].to_list() == model.terms
        assert_allclose(own.select("estimate", "ratio").to_numpy().T, [model.estimate, model.ratio])


@pytest.mark.parametrize(
    ("size", "error", "decimals"),
    [
        (5.1, 1.2, 2),
        (0.238, 0.037, 3),
        (1.0003, 0.0001, 4),
        (1234.5, 0.002, 3),
        (1234.5, 80, 0),
        (2, 1e-16, 6),
        (0, 0, 2),
    ],
)
def test_rounding_never_hides_an_error(size, error, decimals):
    assert decimals_for(size, error) == decimals


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda models, waits: cv.table([]), "no models"),
        (lambda models, waits: cv.table(waits), "type DataFrame is not a model"),
        (lambda models, waits: cv.table("absent.json"), "Cannot read the model"),
        (lambda models, waits: cv.table({1: models["Long"], "1": models["Long"]}), "name of its own"),
        (lambda models, waits: cv.table([models["Long"]] * 501), "501 columns"),
        (lambda models, waits: cv.table(models, features="agee"), "Did you mean 'age'"),
        (lambda models, waits: cv.table(models, show="t"), "show='t' is not known"),
        (lambda models, waits: cv.table(models, decimals=99), "at most 15"),
        (lambda models, waits: cv.table(models, labels=["Age"]), "takes a dict"),
        (lambda models, waits: cv.table(models).save("table.pdf"), "End the name in .docx"),
    ],
)
def test_bad_input_is_refused(models, waits, call, message):
    with pytest.raises(cv.CovaryError, match=message):
        call(models, waits)


def test_the_command_gives_what_python_does(models, tmp_path, monkeypatch, capsys):
    def run(line, *more):
        with pytest.raises(SystemExit) as stop:
            main(["table", "Crude.json", "Long.json", *line.split(), *more])
        return stop.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    chosen = {name: models[name] for name in ["Crude", "Long"]}
    for name, model in chosen.items():
        model.save(f"{name}.json")

    expected = cv.table(chosen, ratios=False, stars=True, labels={"priority=Soon": "a = b", "age": "c=d"})
    expected.save("expected.docx")
    line = "--no-ratios --stars -o t.docx -o t.csv --label age=c=d --label"
    assert run(line, "priority=Soon=a = b")[:2] == (0, f"{expected}\n")
    assert ROWS[".docx"]("t.docx") == ROWS[".docx"]("expected.docx")
    assert pl.read_csv("t.csv")["estimate"].to_list() == expected.to_frame()["estimate"].to_list()

    assert list(json.loads(run("--name A --name B --json")[1])["models"]) == ["A", "B"]
    assert "do not suit 2 models" in run("--name A")[2]
    assert run("-o early.md -o late.pdf")[0] == 2
    assert not (tmp_path / "early.md").exists()
