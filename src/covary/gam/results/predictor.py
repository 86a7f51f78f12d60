"""A fitted model applied to a table: its predictions, and their parts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from covary._data.column import Column, Level
from covary._data.outputs import OutputColumn
from covary._data.table import Batch
from covary._data.transformation import Transformation
from covary._numeric.arrays import Matrix
from covary.gam.data.rows import read_values
from covary.gam.fit.fitted import Fitted, predictions_of


@dataclass(frozen=True, eq=False, kw_only=True)
class AdditivePredictor:
    columns: tuple[Column, ...]
    fits: tuple[Fitted, ...]
    classes: tuple[Level, ...]
    """The class of each fit, if there are several."""
    layout: list[str]
    """The columns of the table that was fitted."""
    by_position: bool
    """Whether that was an array, whose names say only where its columns were."""

    def predictions(self, kept: Sequence[str] = ()) -> Transformation:
        """The `kept` columns, and then the predicted mean or each class's probability."""
        names = [f"prediction_{level}" for level in self.classes] or ["prediction"]
        return self._transformation(self._predict, names, kept)

    def contributions(self) -> Transformation:
        prefixes = [f"{level}: " for level in self.classes] or [""]
        names = [
            prefix + name
            for prefix, fit in zip(prefixes, self.fits, strict=True)
            for name in ["intercept", *(" × ".join(term.names) for term in fit.terms)]
        ]
        return self._transformation(self._contribute, names, kept=())

    def _predict(self, values: Matrix) -> Matrix:
        return predictions_of(self.fits, values)

    def _contribute(self, values: Matrix) -> Matrix:
        parts = []
        for fit in self.fits:
            parts += [np.full(values.shape[1], fit.intercept), *(term.at(values) for term in fit.terms)]
        return np.array(parts)

    def _transformation(
        self, compute: Callable[[Matrix], Matrix], names: Sequence[str], kept: Sequence[str]
    ) -> Transformation:
        taken = dict.fromkeys(kept)
        for name in names:
            while name in taken:
                name = f"new_{name}"
            taken[name] = None
        outputs = [OutputColumn(name) for name in list(taken)[len(kept) :]]
        return Transformation(self.columns, partial(self._fill, compute), outputs, names=list(taken))

    def _fill(self, compute: Callable[[Matrix], Matrix], batch: Batch, out: Matrix) -> None:
        out[:] = compute(read_values(batch, self.columns))
