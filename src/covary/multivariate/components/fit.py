"""pca: the directions along which the columns vary most."""

from __future__ import annotations

import numpy as np

from covary._data.column import Columns, names_of, positive_notes
from covary._data.kinds.declared import Kinds
from covary._engine.choosing import Choice, Names, choose
from covary._engine.complete_cases import without_mostly_missing
from covary._engine.opening import Data, open_source
from covary._engine.source import Source
from covary._numeric.linalg.spectra import leading_signs
from covary.association.complete_products import check_complete_rows
from covary.association.pairwise import missing_notes
from covary.errors import CovaryError, check_choice, public
from covary.messages import Message
from covary.multivariate.components.result import Components
from covary.multivariate.components.solvers import Solver, solver_for
from covary.multivariate.components.truncation import (
    check_components,
    check_components_exist,
    count_components,
)

_FEWEST_ROWS = 2


@public
def pca(
    data: Data,
    *,
    columns: Names | None = None,
    exclude: Names | None = None,
    components: float | None = None,
    scale: bool = True,
    kinds: Kinds | None = None,
) -> Components:
    """Find the principal components of the numeric columns, on their complete rows.

    Args:
        data: the table.
        columns: the columns to use. By default, all that count as numbers and are not mostly missing.
        exclude: columns to leave out.
        components: how many to keep, or the share of the variance that they must reach. By default, all.
        scale: divide each column by its standard deviation first, so that units do not matter.
        kinds: kinds that override the inferred ones.

    Returns:
        The components' variances and loadings. Its `transform` gives any table's scores.

    Example:
        >>> import covary as cv
        >>> cv.pca({"x": [1, 2, 3, 4], "y": [1, 3, 2, 4]}).explained.round(6).tolist()
        [0.9, 0.1]
    """
    check_choice("scale", scale, (True, False))
    check_components(components)
    source = open_source(data, kinds)
    choice = choose(source, columns, exclude=exclude, numeric=True)

    solver = solver_for(source, choice.columns)
    if columns is None:
        fuller = without_mostly_missing(choice, solver.n_missing, source.rows)
        if fuller is not choice:
            choice = fuller
            solver = solver_for(source, choice.columns)
    check_complete_rows(solver.n, _FEWEST_ROWS, choice.columns, solver.n_missing)

    return _components_of(solver, source, choice, components=components, scale=scale)


@np.errstate(over="ignore")
def _components_of(
    solver: Solver, source: Source, choice: Choice, *, components: float | None, scale: bool
) -> Components:
    varies = solver.squares > 0
    if not varies.any():
        raise CovaryError(
            "No column varies on the {rows:counted complete row}. Use other columns.",
            code="nothing_varies",
            rows=solver.n,
        )

    # Unscaled columns are measured in the largest of their units, so that no square overflows.
    unit = solver.centres.unit
    sd = np.sqrt(solver.squares / (solver.n - 1))
    common_unit = 1.0 if scale else unit[varies].max()
    divisor = np.where(varies, sd if scale else common_unit / unit, 1.0)
    singular_values, axes = solver.axes(divisor, components)

    largest = singular_values[0]
    total = np.square(np.sqrt(solver.squares) / divisor / largest).sum()
    shares = np.square(singular_values / largest) / total
    check_components_exist(components, len(shares))
    kept = count_components(components, shares)

    return Components(
        columns=names_of(choice.columns),
        n=solver.n,
        scale=scale,
        variances=np.square(singular_values[:kept] * common_unit) / (solver.n - 1),
        explained=shares[:kept],
        loadings=axes[:, :kept] * leading_signs(axes[:, :kept]),
        mean=solver.centres.mean,
        sd=sd * unit,
        skipped=choice.skipped,
        notes=_notes(choice.columns, solver),
        _columns=choice.columns,
        _centres=solver.centres,
        _multiplier=varies / divisor if scale else varies * unit,
        _layout=source.names,
        _library=source.library,
    )


def _notes(columns: Columns, solver: Solver) -> list[str]:
    notes = missing_notes(columns, solver.n_missing, "complete")
    if constants := [columns[index].name for index in np.flatnonzero(solver.squares <= 0).tolist()]:
        notes.append(
            Message(
                "No part in the components for {columns:listed}: constant.",
                code="constant_columns",
                columns=constants,
            )
        )
    return [*notes, *positive_notes(columns)]
