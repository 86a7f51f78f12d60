"""One fit's penalised normal equations, and the change in prediction error as terms come and go."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from covary._numeric.arrays import Array, Integers, Mask, Matrix, Vector
from covary._numeric.linalg.cholesky import inverse_root
from covary.gam.basis.terms import SmoothTerm
from covary.gam.fit.rare_levels import RareLevels
from covary.gam.fit.smoothing import RidgePosterior


class _Squares(NamedTuple):
    """A penalised sum of squares, with its degrees of freedom."""

    total: float
    df: float

    @property
    def mean(self) -> float:
        return max(self.total, 0.0) / max(self.df, 1.0)

    def changed(self, by: _Squares, sign: int) -> _Squares:
        return _Squares(self.total + sign * by.total, self.df + sign * by.df)


@dataclass(frozen=True, eq=False, kw_only=True)
class Ridge:
    """Coefficients are in units of their prior sd. Gains and losses are in the residual mean square."""

    precision: Matrix
    moment: Vector
    terms: Sequence[SmoothTerm]
    owner: Integers
    """Each coefficient's term."""
    residual: _Squares
    """Without any of these coefficients."""
    rare_gains: dict[str, float]
    """What a wide category's rare levels explain. They are outside the equations."""

    @classmethod
    def of(cls, terms: Sequence[SmoothTerm], posterior: RidgePosterior, rare: RareLevels | None) -> Ridge:
        """With the intercept swept out."""
        active = posterior.active
        equations = posterior.equations.only(active)
        scale = np.sqrt(posterior.prior[active] / posterior.dispersion)
        owner = np.repeat(np.arange(len(terms)), [term.shapes.shape[1] for term in terms])
        rare_gains = {}
        if rare:
            rare_gains[rare.axis.feature.name] = rare.chi2_beyond_chance * posterior.dispersion / equations.n

        ridge = cls(
            precision=scale * equations.gram * scale[:, None] + np.eye(len(active)),
            moment=scale * equations.moment,
            terms=terms,
            owner=owner[active],
            residual=_Squares(equations.squares, equations.n),
            rare_gains=rare_gains,
        )
        return ridge.given([])

    def gain(self, columns: Collection[str], held: Collection[str] = ()) -> float:
        """From adding these columns to those that are `held`, which must have been swept out."""
        after = self.residual.changed(self._explained(self._within({*columns, *held})), -1)
        return self.residual.mean - after.mean + self._rare_gain(columns)

    def loss(self, columns: Collection[str]) -> float:
        """From dropping these columns, with their pairs."""
        dropped = self._of_terms([not term.columns.isdisjoint(columns) for term in self.terms])
        return self._loss(dropped) + self._rare_gain(columns)

    def pair_loss(self, pair: Collection[str]) -> float:
        return self._loss(self._of_terms([set(term.names) == set(pair) for term in self.terms]))

    def given(self, columns: Collection[str]) -> Ridge:
        """The equations of the other terms, with those of these columns swept out."""
        held = self._within(columns)
        across = self.precision[held][:, ~held]
        swept = np.linalg.solve(self.precision[held][:, held], across).T
        return replace(
            self,
            precision=self.precision[~held][:, ~held] - swept @ across,
            moment=self.moment[~held] - swept @ self.moment[held],
            owner=self.owner[~held],
            residual=self.residual.changed(self._explained(held), -1),
        )

    @cached_property
    def _covariance(self) -> Matrix:
        return _inverse(self.precision)

    @cached_property
    def _full_residual(self) -> _Squares:
        return self.residual.changed(self._explained(np.ones(len(self.moment), bool)), -1)

    def _of_terms(self, is_chosen: Sequence[bool]) -> Mask:
        return np.isin(self.owner, np.flatnonzero(is_chosen))

    def _within(self, columns: Collection[str]) -> Mask:
        return self._of_terms([term.columns.issubset(columns) for term in self.terms])

    def _explained(self, added: Mask) -> _Squares:
        covariance = self._covariance if added.all() else _inverse(self.precision[added][:, added])
        moment = self.moment[added]
        return _Squares(float(moment @ covariance @ moment), len(moment) - float(covariance.trace()))

    def _loss(self, dropped: Mask) -> float:
        """By Wald's identity, with no refit."""
        rows = self._covariance[dropped]
        block = rows[:, dropped]
        estimates = rows @ self.moment
        lost = _Squares(
            float(estimates @ np.linalg.solve(block, estimates)), len(block) - float(block.trace())
        )
        return self._full_residual.changed(lost, +1).mean - self._full_residual.mean

    def _rare_gain(self, columns: Collection[str]) -> float:
        return sum(gain for column, gain in self.rare_gains.items() if column in columns)


def _inverse(precision: Matrix) -> Array:
    root = inverse_root(precision.copy())
    return np.linalg.pinv(precision, hermitian=True) if root is None else root.T @ root
