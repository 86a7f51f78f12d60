"""A fitted model."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from covary._display.blocks import Block
from covary._display.result import Spec, Working, tidy_frame
from covary._engine.memory import MemorySource
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._engine.transforming import computed, transform
from covary.errors import CovaryError, public
from covary.regression.results import ModelResults

if TYPE_CHECKING:
    from covary.regression.inference.diagnostics import Evidence


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Model(ModelResults):
    """What `regress` returns. Arrays are in the order of `terms`, and what does not apply is NaN or None."""

    _evidence: Evidence | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy leaves the rows behind."""
        return self.__dict__ | {"_evidence": None}

    @public
    def predict(
        self,
        data: Data,
        *,
        interval: str | None = None,
        confidence: float | None = None,
        unseen: str = "raise",
    ) -> Any:
        """Predict the target's mean on its own scale, or the probability of `positive`.

        A row with a gap gives NaN. A stream or a Spark table gives what `augment` does, lazily.

        Args:
            data: a table with the model's columns.
            interval: "confidence" for the mean or "prediction" for a new value. The array then has
                three columns: the prediction and the two ends.
            confidence: the level of that interval, if not the model's own.
            unseen: "raise" refuses a level that the fit did not see, and "missing" gives its rows NaN.
        """
        source = self._open(data)
        if not isinstance(source, MemorySource):
            return self.augment(source, interval=interval, confidence=confidence, unseen=unseen)
        level = self.confidence if confidence is None else confidence
        values = computed(
            source.table, self._predictor.transformation(source, interval, level, unseen, keep=False)
        )
        return values.T if interval else values[0]

    @public
    def augment(
        self,
        data: Data,
        *,
        interval: str | None = None,
        confidence: float | None = None,
        unseen: str = "raise",
    ) -> Any:
        """The table with `prediction` added, and with an interval `prediction_low` and `prediction_high`."""
        source, level = self._open(data), self.confidence if confidence is None else confidence
        return transform(source, self._predictor.transformation(source, interval, level, unseen, keep=True))

    def diagnostics(self) -> Any:
        """A table of each complete row's fitted value, residual, leverage and Cook's distance."""
        from covary.regression.inference.diagnostics import diagnose_all

        return tidy_frame(diagnose_all(self, self._rows_behind("diagnostics")), self._library)

    def explain(self) -> Working:
        """The working of the fit, with the numbers that it used."""
        from covary.regression.display.working import model_working

        return model_working(self, self._rows_behind("working"))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as versioned JSON. The file holds none of the table's rows."""
        from covary.regression.saving import save

        save(self, path)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Model:
        """Read a model that `save` wrote. It prints and predicts as the original did."""
        from covary.regression.saving import load

        return load(path, Model)

    def _open(self, data: Data) -> Source:
        return self._predictor.named(open_source(data), self.target)

    def _rows_behind(self, wanted: str) -> Evidence:
        if self._evidence is None:
            raise CovaryError(
                f"A saved model does not keep the rows that its {wanted} would need. Fit it again."
            )
        return self._evidence

    def _blocks(self) -> Sequence[Block]:
        from covary.regression.display.tables import model_blocks

        return model_blocks(self)

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        from covary.regression.display import charts

        kinds = {
            "coefficients": charts.coefficients,
            "residuals": charts.residuals,
            "qq": charts.normal_quantiles,
        }
        if not self.penalty:
            kinds["leverage"] = charts.leverage
        if self.path:
            kinds |= {"path": charts.path, "cv": charts.held_out_loss}
        return {kind: partial(draw, self) for kind, draw in kinds.items()}
