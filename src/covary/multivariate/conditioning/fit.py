"""conditioning: how near a matrix is to singular, why, and the ridge that would mend it."""

from __future__ import annotations

import numpy as np

from covary._engine.choosing import Names
from covary._engine.opening import Data
from covary._numeric.arrays import Matrix
from covary._numeric.linalg.spectra import definiteness
from covary.errors import CovaryError, check_between, check_choice, public
from covary.messages import Call, Message, Option
from covary.multivariate.conditioning.dependency import name_dependency
from covary.multivariate.conditioning.inputs import NamedMatrix, read_matrix
from covary.multivariate.conditioning.result import Conditioning
from covary.multivariate.conditioning.spectrum import (
    Spectrum,
    gram_spectrum,
    is_square,
    spectrum_if_well_conditioned,
    spectrum_of,
)

_LARGEST_ENTRY = 1e304
"""Below this, thousands of entries can be added without overflow."""


@public
def conditioning(
    matrix: Data,
    *,
    gram: bool = False,
    ridge: float = 0.0,
    columns: Names | None = None,
    exclude: Names | None = None,
) -> Conditioning:
    """Say how near a matrix is to singular, which columns are the cause, and what ridge would mend it.

    Args:
        matrix: an array, a list of rows, a table, or the result of `covariance` or `correlate`.
        gram: examine MᵀM in place of the matrix M. Rows with a missing value are then left out.
        ridge: add this much to the diagonal first.
        columns: the columns to use. By default, all that count as numbers.
        exclude: columns to leave out.

    Returns:
        The rank, the condition numbers, the singular values and an equation for each dependent column.

    Example:
        >>> import covary as cv
        >>> result = cv.conditioning([[1, 2, 3], [4, 5, 9], [6, 7, 13]])
        >>> result.rank, result.dependencies
        (2, [x0 + x1 − x2 = 0])
    """
    check_choice("gram", gram, (False, True))
    _check_ridge(ridge)
    ridge = float(ridge)
    named = read_matrix(matrix, columns=columns, exclude=exclude, gram=gram)

    examined = _with_ridge(named.matrix, ridge)
    if gram:
        spectrum = _spectrum_of_gram(examined, named, ridge)
    else:
        _check_range(examined)
        spectrum = spectrum_of(examined)

    return Conditioning(
        columns=named.names,
        gram=gram,
        ridge=ridge,
        n=named.rows,
        rank=len(named.names) - len(spectrum.dependencies),
        condition=spectrum.condition,
        condition_frobenius=spectrum.condition_frobenius,
        definiteness=_definiteness_of(examined, spectrum, gram),
        dependencies=[name_dependency(dependency, named.names) for dependency in spectrum.dependencies],
        singular_values=spectrum.singular_values,
        skipped=named.skipped,
        notes=[*named.notes, *_undefined_notes(examined, spectrum)],
        _matrix=examined,
        _spectrum=spectrum,
        _library=named.library,
    )


def _check_ridge(ridge: float) -> None:
    check_between("ridge", ridge, 0, np.inf)
    if np.isinf(ridge):
        raise CovaryError(
            "{option} must be finite. Use {remedy} to choose one.",
            code="out_of_range",
            option=Option("ridge", bare=True),
            remedy=Call(".ridge_for(condition)", "--ridge-for"),
        )


def _with_ridge(matrix: Matrix, ridge: float) -> Matrix:
    if not ridge:
        return matrix
    if not is_square(matrix):
        raise CovaryError(
            "A ridge needs a square matrix, and this has {rows:,} rows and {width:,} columns. "
            "Use {remedy} to add it to MᵀM.",
            code="not_square",
            rows=matrix.shape[0],
            width=matrix.shape[1],
            remedy=Option("gram", True),
        )
    return matrix + ridge * np.eye(len(matrix))


def _spectrum_of_gram(gram: Matrix, named: NamedMatrix, ridge: float) -> Spectrum:
    """From MᵀM itself if that has kept its digits, and otherwise from a root of it."""
    if np.isfinite(gram).all():
        spectrum = spectrum_if_well_conditioned(gram, symmetric=True)
        if spectrum is not None:
            return spectrum
    root = named.root()
    _check_range(root)
    return gram_spectrum(root, ridge, named.rows)


def _check_range(matrix: Matrix) -> None:
    if not np.abs(matrix).max() < _LARGEST_ENTRY:
        raise CovaryError(
            "The matrix has entries too large to add up, near {limit:g} or more. Rescale it.",
            code="overflow",
            limit=_LARGEST_ENTRY,
        )


def _definiteness_of(matrix: Matrix, spectrum: Spectrum, gram: bool) -> str:
    if spectrum.eigenvalues is None:
        return "not symmetric" if is_square(matrix) else "not square"
    if gram:
        # Its eigenvalues are squares, which may underflow to 0, so the rank decides.
        return "positive semi-definite" if spectrum.dependencies else "positive definite"
    return definiteness(spectrum.eigenvalues)


def _undefined_notes(matrix: Matrix, spectrum: Spectrum) -> list[Message]:
    if not is_square(matrix):
        return [
            Message(
                "A matrix that is not square has no determinant, inverse or eigenvalues: see {remedy}.",
                code="not_square",
                remedy=Option("gram", True),
            )
        ]
    if spectrum.dependencies:
        return [
            Message(
                "The matrix is singular: its inverse is NaN, and its condition is infinite.", code="singular"
            )
        ]
    return []
