"""The result of `additive`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from covary._data.table_types import AnyTable
from covary._display.blocks import Block
from covary._display.result import Spec, Working
from covary._engine.memory import MemorySource
from covary._engine.new_data import open_for_model
from covary._engine.opening import Data
from covary._engine.source import Source
from covary._engine.transforming import computed
from covary._numeric.arrays import Array
from covary.gam.results.numbers import AdditiveResults
from covary.gam.results.subsets import Subsets


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Additive(AdditiveResults):
    """A fitted additive model. `.plot()` takes "curves", "importance", "pairs" or a feature's name.

    Attributes:
        target: the column that is explained.
        features: the columns that explain it.
        family: "linear" if effects add to the target, "poisson" if to its log, "logistic" if to log odds.
        positive: of two classes, the one whose probability is predicted.
        classes: three or more classes, in the order of the predictions. Each has a score of its own.
        n: the rows that were used, or their total if weights are frequencies.
        dropped: how many rows lacked a target, a cluster or a weight above 0.
        df: the effective number of parameters.
        intercept: what the terms add to; one for each of `classes`.
        curves: each feature's Curve. A date also has "date (hour)", "date (weekday)" and "date (season)".
        pairs: the interactions that were kept, as tuples of two names, strongest first.
        interactions: each pair's Interaction.
        importance: each column's share of the fit that is lost without it, greatest first. After those
            come tuples of near copies, with the share that is lost without them all.
        held_out: the score on rows that played no part in the fit or in the choice of pairs.
    """

    _subsets: Subsets | None = None
    """A file does not hold it."""

    def predict(self, data: Data) -> Array | AnyTable:
        """Predict the target's mean, the probability of `positive`, or that of each of `classes`.

        A level that the fit did not see adds nothing, and a number beyond its range counts as the nearer end.

        Returns:
            An array, with a column for each of three or more classes. A stream or a Spark table gives what
            `augment` does, lazily.
        """
        source = self._open(data)
        if not isinstance(source, MemorySource):
            return self.augment(source)
        values = computed(source.table, self._predictor.predictions())
        return values.T if self.classes else values[0]

    def augment(self, data: Data) -> AnyTable:
        """The table with `prediction` added, or `prediction_CLASS` for each of three or more classes."""
        source = self._open(data)
        return source.transform(self._predictor.predictions(source.names))

    def contributions(self, data: Data) -> AnyTable:
        """A table with a column for the intercept, each curve and each pair.

        A row adds up to its prediction, to the log of it or to its log odds, as `family` says. Each of three
        or more classes has its own columns, which add up to its score. The scores' softmax is the prediction.
        """
        return self._open(data).transform(self._predictor.contributions())

    def explain(self) -> Working:
        """The model's equation, each curve's numbers, and how the score was found."""
        from covary.gam.display.working import additive_working

        return additive_working(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as versioned JSON. It holds the features' levels and knots, and no rows."""
        from covary.gam.saving import save

        save(self, path)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Additive:
        """Read a model that `save` wrote. It prints and predicts as the original did."""
        from covary.gam.saving import load

        return load(path, Additive)

    def _open(self, data: Data) -> Source:
        predictor = self._predictor
        return open_for_model(
            data,
            predictor.columns,
            layout=predictor.layout,
            by_position=predictor.by_position,
            target=self.target,
        )

    def _blocks(self) -> Sequence[Block]:
        from covary.gam.display.summary import additive_blocks

        return additive_blocks(self)

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        from covary.gam.display import charts

        kinds: dict[str, Callable[[], Spec]] = {
            "curves": partial(charts.curves, self),
            "importance": partial(charts.importance, self),
        }
        if self.pairs:
            kinds["pairs"] = partial(charts.pairs, self)
        return kinds | {name: partial(charts.curve, self, name) for name in self.curves if name not in kinds}
