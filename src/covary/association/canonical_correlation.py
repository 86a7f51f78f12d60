"""canonical: the mixes of two sets of columns that correlate most."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from covary._data.column import Columns, names_of, positive_notes
from covary._data.kinds import Kinds
from covary._display.blocks import Block, Grid, Heading, fixed, number, p_value, shortened
from covary._display.equations import equation
from covary._display.result import Result, Spec, Working
from covary._engine.choosing import Names, choose
from covary._engine.opening import Data, open_source
from covary._numeric import threads
from covary._numeric.arrays import Matrix, Vector
from covary._numeric.inference import f_p
from covary._numeric.spectra import Basis, leading_signs
from covary._summaries.cross_product import CrossProduct
from covary.association.complete_products import (
    Centres,
    centred_root,
    complete_products,
    rounding_of,
    tame_root,
)
from covary.association.components_result import signed_bars
from covary.association.pairwise import gap_notes
from covary.errors import CovaryError, counted, listed, public

_MOST_PAIRS = 4
_MOST_COLUMNS = 40


@public
def canonical(data: Data, left: Names, right: Names, *, kinds: Kinds | None = None) -> Canonical:
    """Find the mixes of two sets of columns that correlate most, on their complete rows.

    Args:
        left: one set of numeric columns.
        right: the other set.
        kinds: kinds that override the inferred ones.

    Example:
        >>> import covary as cv
        >>> table = {"a": [1, 2, 3, 4, 5], "b": [2, 1, 4, 3, 7], "c": [1, 3, 2, 5, 4]}
        >>> cv.canonical(table, ["a", "b"], ["c"]).correlations.round(3).tolist()
        [0.975]
    """
    source = open_source(data, kinds)
    if left is None or right is None:
        raise CovaryError("Name the columns of both sets, as in canonical(data, ['a', 'b'], ['c', 'd']).")
    first, second = (choose(source, names, numeric=True).columns for names in (left, right))
    if both := [name for name in names_of(first) if name in names_of(second)]:
        raise CovaryError(f"Column {listed(both)} is in both sets, so it would match itself. Put it in one.")
    products = complete_products(source, (*first, *second), least=3)
    with threads.serial_blas():
        root = tame_root(products.scatter)
    if root is None:
        root = centred_root(source, (*first, *second), Centres.of(products)) * (
            products.scatter.diagonal() > 0
        )
    with threads.serial_blas(), np.errstate(over="ignore"):
        return _from_root(root, products, first, second, source.library)


def _from_root(
    root: Matrix, products: CrossProduct, left: Columns, right: Columns, library: str
) -> Canonical:
    """The correlations are the cosines of the angles between the spaces that the two sets span."""
    used, cut, squares = (*left, *right), len(left), products.scatter.diagonal()
    noise = rounding_of(squares, products.origin, products.n)
    a, b = _basis(root[:, :cut], noise[:cut], left), _basis(root[:, cut:], noise[cut:], right)
    ranks = a.vectors.shape[1], b.vectors.shape[1]
    if products.rows <= sum(ranks):
        raise CovaryError(
            f"With {counted(products.rows, 'complete row')} and {len(used):,} columns, the sets can match "
            "perfectly by chance. Use more rows than columns."
        )
    turn_a, correlations, turn_b = np.linalg.svd(a.vectors.T @ b.vectors, full_matrices=False)
    loadings = np.vstack([root[:, :cut].T @ a.vectors @ turn_a, root[:, cut:].T @ b.vectors @ turn_b.T])
    loadings /= np.sqrt(np.where(squares > 0, squares, np.inf))[:, None]
    signs = leading_signs(loadings[:cut])
    weights = np.vstack([a.combinations @ turn_a, b.combinations @ turn_b.T]) * signs
    weights = weights * np.sqrt(products.n - 1) / products.unit[:, None]
    notes = [*gap_notes(used, products.gaps, "complete"), *positive_notes(used)]
    if idle := [column.name for column, kept in zip(used, [*a.kept, *b.kept], strict=True) if not kept]:
        notes.append(f"No weight for {listed(idle)}: constant, or determined by its set's earlier columns.")
    return Canonical(
        left=names_of(left),
        right=names_of(right),
        n=products.rows,
        correlations=correlations.clip(max=1),
        left_weights=weights[:cut],
        right_weights=weights[cut:],
        left_loadings=loadings[:cut] * signs,
        right_loadings=loadings[cut:] * signs,
        notes=notes,
        _ranks=ranks,
        _library=library,
    )


def _basis(root: Matrix, noise: Vector, columns: Columns) -> Basis:
    basis = Basis.of(root, noise)
    if not basis.kept.any():
        raise CovaryError(
            f"Nothing varies in {listed(names_of(columns))} on the complete rows. Use other columns."
        )
    return basis


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Canonical(Result):
    """Weights and loadings are columns × pairs. The centred columns times the weights have variance 1."""

    left: list[str]
    right: list[str]
    n: int
    correlations: Vector
    left_weights: Matrix
    right_weights: Matrix
    left_loadings: Matrix
    """Each column's correlation with its own set's mixes."""
    right_loadings: Matrix
    _ranks: tuple[int, int]

    _derived: ClassVar[tuple[str, ...]] = ("wilks", "f", "df1", "df2", "p")

    @property
    def wilks(self) -> Vector:
        """Wilks' lambda for each correlation together with all the later ones."""
        return np.exp(self._log_wilks)

    @property
    def df1(self) -> Vector:
        return np.multiply(*self._remaining)

    @property
    def df2(self) -> Vector:
        return (self.n - 1.5 - sum(self._ranks) / 2) * self._rao_power - self.df1 / 2 + 1

    @property
    def f(self) -> Vector:
        """Rao's approximation, which is exact where a set has one or two columns."""
        return np.expm1(-self._log_wilks / self._rao_power) * self.df2 / self.df1

    @cached_property
    def p(self) -> Vector:
        """For each correlation, the test that it and all the later ones are zero."""
        return f_p(self.f, self.df1, self.df2)

    def explain(self) -> Working:
        """The working for the first pair, and how to read it."""
        terms = " × ".join(f"(1 − {r:.4f}²)" for r in self.correlations[:_MOST_PAIRS])
        terms += " × …" * (len(self.correlations) > _MOST_PAIRS)
        rows = [
            [name, side, weights[0], loadings[0]]
            for name, side, weights, loadings in zip(*self._by_column(), strict=True)
        ]
        return Working(
            [
                Heading(f"The first canonical correlation, on {counted(self.n, 'row')}"),
                "u is a weighted sum of the centred left columns, and v of the right. "
                "The weights make their correlation as large as it can be.",
                Grid(["column", "set", "weight", "loading"], shortened(rows, _MOST_COLUMNS), digits=7),
                equation("r(u, v) = #", "r(u, v) = #", f"{self.correlations[0]:.15g}"),
                equation(f"Λ = Π(1 − r²) = {terms} = #", r"\Lambda = \prod (1 - r_i^2) = #", self.wilks[0]),
                f"That gives F = {number(self.f[0])} on {number(self.df1[0])} and {number(self.df2[0], 6)} "
                f"degrees of freedom, and p = {p_value(self.p[0]).text}.",
                "The weights were chosen on these rows, so r overstates the link, and more so with more "
                "columns; the test allows for that. Read each mix by its loadings. It shows no cause.",
            ]
        )

    @property
    def _log_wilks(self) -> Vector:
        with np.errstate(divide="ignore"):
            return np.log1p(-np.square(self.correlations))[::-1].cumsum()[::-1]

    @property
    def _remaining(self) -> Matrix:
        return np.array(self._ranks, np.float64)[:, None] - np.arange(len(self.correlations))

    @property
    def _rao_power(self) -> Vector:
        p, q = np.square(self._remaining)
        return np.sqrt(np.divide(p * q - 4, p + q - 5, out=np.ones_like(p), where=p + q > 5))

    def _by_column(self) -> tuple[list[str], list[str], Matrix, Matrix]:
        return (
            [*self.left, *self.right],
            ["left"] * len(self.left) + ["right"] * len(self.right),
            np.vstack([self.left_weights, self.right_weights]),
            np.vstack([self.left_loadings, self.right_loadings]),
        )

    def _pair_names(self) -> list[str]:
        return [f"pair {place}" for place in range(1, min(len(self.correlations), _MOST_PAIRS) + 1)]

    def _blocks(self) -> Sequence[Block]:
        tests = zip(self.correlations, self.wilks, self.f, self.df1, self.df2, self.p, strict=True)
        rows = [[place, fixed(r, 3), *rest, p_value(p)] for place, (r, *rest, p) in enumerate(tests, 1)]
        loadings = [
            [name, side, *(fixed(value, 3, signed=True) for value in values[:_MOST_PAIRS])]
            for name, side, _, values in zip(*self._by_column(), strict=True)
        ]
        return [
            Heading(f"Canonical correlations, on {counted(self.n, 'row')}"),
            Grid(["pair", "r", "Wilks' Λ", "F", "df1", "df2", "p"], shortened(rows)),
            Grid(["loading", "set", *self._pair_names()], shortened(loadings, _MOST_COLUMNS)),
        ]

    def _tidy(self) -> Mapping[str, Any]:
        tests = {name: getattr(self, name) for name in self._derived}
        return {"pair": np.arange(1, len(self.correlations) + 1), "r": self.correlations, **tests}

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        panels = [
            f"{name} (r = {r:.2f})" for name, r in zip(self._pair_names(), self.correlations, strict=False)
        ]
        sides = (self.left, self.left_loadings), (self.right, self.right_loadings)
        return {
            "loadings": lambda: {
                "vconcat": [signed_bars(names, panels, values, "loading") for names, values in sides]
            }
        }
