"""A new kind of finding is one file. This one adds a trial detector, and changes nothing in the package."""

import sys
from dataclasses import replace
from graphlib import CycleError

import numpy as np
import polars as pl
import pytest

import covary as cv
from covary.analysis import detectors, registry
from covary.analysis.detector import Detector, Stage
from covary.analysis.finding import WARNING, Finding, Flag
from covary.analysis.importance import Importance
from covary.analysis.pictures import value_bars
from covary.cli import main
from covary.messages import Message, Option

LEAST_RATIO = 1.5
IMPORTANCE = Importance(0.5, per_size=0.05, full_size=4)


def find_growing_spread(context):
    """Goldfeld and Quandt's comparison of the residuals at low and at high predictions."""
    for residuals in context.residuals():
        if residuals.level is not None:
            continue
        values = residuals.values[residuals.is_present]
        low, _, high = np.array_split(values[np.argsort(residuals.predicted[residuals.is_present])], 3)
        ratio = float(high.std() / low.std())
        if ratio >= LEAST_RATIO:
            yield Finding(
                kind="growing_spread",
                columns=[residuals.model.target],
                text=f"{residuals.model.target} scatters {ratio:.1f} times as widely where it is high.",
                action=Message("Use {remedy}.", code="use_option", remedy=Option("se", "hc3", of="regress")),
                value=ratio,
                importance=IMPORTANCE(ratio),
                picture=value_bars("sd of the residuals", {"low": low.std(), "high": high.std()}),
            )


DETECTOR = Detector(kind="growing_spread", stage=Stage.AFTER_MODEL, find=find_growing_spread, tag=WARNING)


def table(*, fans_out):
    rng = np.random.default_rng(0)
    size = rng.uniform(1, 10, 1000)
    cost = 2 * size + rng.normal(0, size if fans_out else 5.0)
    size[:20] = np.nan
    return pl.DataFrame({"size": size, "age": rng.normal(size=1000), "unit": ["m"] * 1000, "cost": cost})


def kinds(analysis):
    return [finding.kind for finding in analysis.findings]


@pytest.fixture
def add(monkeypatch):
    def added(*trials):
        ordered = registry.in_running_order([*registry.all_detectors(), *trials])
        monkeypatch.setattr(registry, "all_detectors", lambda: ordered)

    return added


@pytest.fixture
def planted(add):
    add(DETECTOR)
    return cv.analyze(table(fans_out=True), "cost")


def test_it_is_ranked_among_the_others(planted):
    assert kinds(planted) == ["dominant", "growing_spread", "constant"]


@pytest.mark.parametrize(("fans_out", "target"), [(False, "cost"), (True, None)])
def test_it_is_silent_on_a_clean_table_or_without_a_model(add, fans_out, target):
    add(DETECTOR)
    assert "growing_spread" not in kinds(cv.analyze(table(fans_out=fans_out), target))


def test_it_is_printed_and_framed(planted):
    text = planted.findings[1].text
    assert f"2. growing spread {text} → Use se='hc3'." in " ".join(str(planted).split())
    assert planted.to_frame().row(1)[:4] == ("growing_spread", "cost", text, "Use se='hc3'.")


def test_it_reaches_the_command_and_the_page(add, tmp_path, capsys):
    add(DETECTOR)
    table(fans_out=True).write_parquet(tmp_path / "costs.parquet")
    with pytest.raises(SystemExit, match="0"):
        main(["analyze", str(tmp_path / "costs.parquet"), "-t", "cost", "-o", str(tmp_path / "costs.html")])

    assert "→ Use covary regress --se hc3." in capsys.readouterr().out
    page = (tmp_path / "costs.html").read_text(encoding="utf-8")
    assert '<h3 class="tag warning growing_spread">growing spread</h3>' in page
    assert "<figcaption>sd of the residuals</figcaption>" in page
    assert "target · growing spread" in page


def test_a_file_in_the_folder_is_enough(tmp_path, monkeypatch):
    assert "growing_spread" not in kinds(cv.analyze(table(fans_out=True), "cost"))

    with open(__file__, encoding="utf-8") as this_file:
        (tmp_path / "growing_spread.py").write_text(this_file.read(), encoding="utf-8")
    monkeypatch.setattr(detectors, "__path__", [*detectors.__path__, str(tmp_path)])
    try:
        assert "growing_spread" in kinds(cv.analyze(table(fans_out=True), "cost"))
    finally:
        sys.modules.pop(f"{detectors.__name__}.growing_spread", None)
        vars(detectors).pop("growing_spread", None)


def find_late_column(context):
    yield Finding(
        kind="late",
        columns=["size"],
        text="size is known too late.",
        action="Leave it out.",
        value=1,
        importance=0.95,
        picture=value_bars("days late", {"size": 1}),
        _flags={Flag.LEAK: ["size"]},
    )


def late(**changes):
    """Not a constant, which would be discovered along with DETECTOR."""
    detector = Detector(kind="late", stage=Stage.BEFORE_MODEL, find=find_late_column, gives=(Flag.LEAK,))
    return replace(detector, **changes)


def test_the_model_and_other_detectors_heed_a_new_kinds_flag(add):
    add(late())
    analysis = cv.analyze(table(fans_out=True), "cost")
    assert analysis.model.features == ["age"]
    assert analysis.drivers.marks == {"size": "possible leak"}
    assert kinds(analysis) == ["late", "no_signal", "constant"]


def test_a_detector_runs_after_what_it_needs_and_ties_go_by_declaration(add):
    def find_echo(context):
        for finding in context.findings:
            if finding.kind == "late":
                yield replace(finding, kind="echo", _flags={})

    add(late(), Detector(kind="echo", stage=Stage.BEFORE_MODEL, find=find_echo, needs=("late",), tie_order=0))
    assert kinds(cv.analyze(table(fans_out=True), "cost"))[:2] == ["echo", "late"]


@pytest.mark.parametrize(
    ("trial", "error", "complaint"),
    [
        (replace(DETECTOR, needs=("misspelt",)), AssertionError, "no other detector gives"),
        (late(needs=("driver",)), AssertionError, "not known until after the model"),
        (late(needs=("identity",)), CycleError, "cycle"),
        (late(gives=()), AssertionError, "must list its flags in gives"),
        (late(kind="early"), AssertionError, "gave a finding of the kind late"),
        (late(find=lambda context: context.flagged(Flag.LABELS)), AssertionError, "in needs"),
        (replace(DETECTOR, stage=Stage.BEFORE_MODEL), AssertionError, "must have the stage AFTER_MODEL"),
    ],
)
def test_a_false_declaration_is_caught(add, trial, error, complaint):
    def analyze_with_trial():
        add(trial)
        cv.analyze(table(fans_out=True), "cost")

    with pytest.raises(error, match=complaint):
        analyze_with_trial()
