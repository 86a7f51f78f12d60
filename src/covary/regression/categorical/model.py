"""How an ordinal or a multinomial model prints, draws, explains and saves itself."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from covary._data.column import Level
from covary._display.blocks import Block, Formula, Grid, Heading, number, p_value, percent, shortened
from covary._display.result import Frame, Spec, Working, tidy_frame
from covary._io.typed_json import decode, require
from covary.regression import schema as core_schema
from covary.regression.categorical import diagnostics, schema
from covary.regression.categorical.logits import BaselineLogits, CumulativeLogits, Logits, classes_of
from covary.regression.categorical.predictor import ClassPredictor
from covary.regression.display import charts
from covary.regression.display.tables import coefficient_grid, model_blocks
from covary.regression.estimates import JointTest
from covary.regression.model import Model
from covary.regression.results.numbers import Section
from covary.regression.results.records import Term
from covary.regression.saving.predictor import level_to_schema

_MOST_ROWS = 8
_MOST_CLASSES = 8


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class _ClassModel(Model):
    classes: list[Level] = field()
    _predictor: ClassPredictor

    def diagnostics(self) -> Frame:
        """A table of each complete row's probability of its own class, residual and influence."""
        rows = diagnostics.diagnose_all(self._state_for("diagnostics"), self._predictor)
        return tidy_frame(rows._asdict(), self._library)

    def _working(self) -> Working:
        heading, _, _, *tables = self._blocks()
        search = (
            "No formula gives b. Newton's method makes the deviance least, which is the sum of "
            f"−2 log P(own) over the rows. It falls by {percent(self.r2).text}, from "
            f"{number(self.null_deviance, 6)} without features to {number(self.deviance, 6)}."
        )
        grid = coefficient_grid(self, as_ratios=False)
        steps = [heading, self._formula(), *self._first_rows(), search, "The result:", grid, *tables]
        return Working([*steps, *self._interpretation()])

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {
            "coefficients": partial(charts.coefficients, self),
            "calibration": lambda: diagnostics.calibration(self._state_for("calibration"), self._predictor),
        }

    def _formula(self) -> Formula:
        raise NotImplementedError

    def _odds_of(self, term: str) -> str:
        """In words, the odds that this term multiplies."""
        raise NotImplementedError

    def _first_rows(self) -> list[Block]:
        state = self._state_for("working")
        basis = state.solution.basis
        rows, _, _ = replace(basis.reader, cache=None).read(state.stats.source.head())
        rows = rows.take(np.arange(min(rows.count, _MOST_ROWS))).mixed(basis.mix)
        logits = self._predictor.logits
        probabilities = logits.probabilities(logits.of(rows, self._predictor.coefficients))

        header = [self.target, *(f"P({level})" for level in self.classes[:_MOST_CLASSES]), "−2 log P(own)"]
        cells = [
            [self.classes[own], *row[:_MOST_CLASSES], -2 * np.log(row[own])]
            for own, row in zip(classes_of(rows), probabilities.T, strict=True)
        ]
        return (
            ["The first rows, with the probabilities that the fit gives them:", Grid(header, cells)]
            if cells
            else []
        )

    def _interpretation(self) -> list[str]:
        """Of the term with the largest standardised coefficient."""
        sizes = np.nan_to_num(np.abs(self.standardized))
        if not sizes.any():
            return []
        term = self.terms[int(sizes.argmax())]
        return [
            f"How to read it: with the other terms held fixed, one more unit of {self._design_term(term)} "
            f"goes with odds {self._odds_of(term)} {number(self[term].ratio)} times as large. "
            "That is an association, and shows no cause."
        ]

    @property
    def _saved_classes(self) -> list[core_schema.Level]:
        return [level_to_schema(level) for level in self.classes]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class OrdinalModel(_ClassModel):
    def _blocks(self) -> Sequence[Block]:
        assert self.thresholds is not None
        assert self.threshold_se is not None
        cuts = [f"{lower} | {upper}" for lower, upper in zip(self.classes, self.classes[1:], strict=False)]
        rows = list(zip(cuts, self.thresholds, self.threshold_se, strict=True))
        blocks = [*model_blocks(self), Grid(["threshold", "estimate", "se"], shortened(rows))]

        tests = self.proportional_odds
        reading = f"An odds ratio above 1 moves {self.target} toward {self.classes[-1]}."
        known = [name for name, test in tests.items() if not np.isnan(test.p)]
        if not known:
            return [*blocks, reading]
        weakest = min(known, key=lambda name: tests[name].p)
        return [
            *blocks,
            f"{reading} Of the tests that a column's ratio is the same at every threshold, "
            f"{weakest} has the least p: {p_value(tests[weakest].p).text}.",
        ]

    def _formula(self) -> Formula:
        return Formula(
            "P(y ≤ k) = 1 ÷ (1 + exp(Σ b x − threshold k))",
            r"P(y \le k) = \frac{1}{1 + e^{\sum b_j x_j - \theta_k}}",
        )

    def _odds_of(self, term: str) -> str:
        return f"of {self.target} being above any threshold"

    def _saved_section(self) -> Section:
        assert self.thresholds is not None
        assert self.threshold_se is not None
        tests = {
            name: core_schema.JointTest(statistic=test.statistic, df=test.df, p=test.p)
            for name, test in self.proportional_odds.items()
        }
        record = schema.Ordinal(
            classes=self._saved_classes,
            thresholds=self.thresholds,
            threshold_se=self.threshold_se,
            proportional_odds=tests,
        )
        return Section("categorical", record)

    @classmethod
    def _restored(cls, model: Model, content: object) -> Model:
        saved = decode(schema.Ordinal, content)
        plain = model._predictor
        n_classes = len(saved.classes)
        n_terms = len(plain.coordinates) - (n_classes - 2)
        logits = CumulativeLogits(n_classes, plain.coordinates[:n_terms], plain.design.size)
        tests = {
            name: JointTest(test.statistic, test.df, test.p) for name, test in saved.proportional_odds.items()
        }
        return model._as(
            cls,
            classes=saved.classes,
            thresholds=saved.thresholds,
            threshold_se=saved.threshold_se,
            proportional_odds=tests,
            _predictor=_restored_predictor(model, saved.classes, logits),
        )


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class MultinomialModel(_ClassModel):
    def __getitem__(self, term: str) -> Term:
        levels = [f"{name}={level}" for name, level in self.reference.items() if name != self.target]
        if term in (f"{other}: {level}" for other in self._other_classes for level in levels):
            return Term(term, estimate=0.0, standardized=0.0, ratio=1.0)
        return super().__getitem__(term)

    @property
    def _other_classes(self) -> list[Level]:
        return [level for level in self.classes if level != self.reference[self.target]]

    def _class_of(self, term: str) -> Level:
        others = self._other_classes
        return others[self.terms.index(term) % len(others)]

    def _design_term(self, term: str) -> str:
        return term.removeprefix(f"{self._class_of(term)}: ")

    def _blocks(self) -> Sequence[Block]:
        _, *blocks = model_blocks(self)
        reference = self.reference[self.target]
        return [Heading(f"Multinomial regression of {self.target}: each class against {reference}"), *blocks]

    def _formula(self) -> Formula:
        return Formula(
            "P(class k) ÷ P(reference) = exp(Σ b x), with its own b for each k",
            r"\frac{P(y = k)}{P(y = \text{reference})} = e^{\sum b_{kj} x_j}",
        )

    def _odds_of(self, term: str) -> str:
        return f"of {self._class_of(term)} against {self.reference[self.target]}"

    def _saved_section(self) -> Section:
        return Section("categorical", schema.Multinomial(classes=self._saved_classes))

    @classmethod
    def _restored(cls, model: Model, content: object) -> Model:
        classes = decode(schema.Multinomial, content).classes
        reference = model.reference.get(model.target)
        require(reference in classes, "its reference is not one of its classes")

        plain = model._predictor
        n_terms = len(plain.coordinates) // (len(classes) - 1)
        index = [level == reference for level in classes].index(True)
        logits = BaselineLogits(len(classes), plain.coordinates[:n_terms], plain.design.size, index)
        return model._as(cls, classes=classes, _predictor=_restored_predictor(model, classes, logits))


def _restored_predictor(model: Model, classes: Sequence[Level], logits: Logits) -> ClassPredictor:
    matches = np.array_equal(logits.coordinates, model._predictor.coordinates)
    require(matches, "its coefficients do not match its classes")
    return ClassPredictor.of(model._predictor, list(classes), logits)
