"""Check that other rows can be fitted with the terms of an earlier fit."""

from functools import partial

import numpy as np

from covary._data.column import MISSING, UNSEEN, Column, Columns, Level, names_of
from covary._data.table import Batch
from covary._engine.new_data import check_types, refuse_unseen_levels, require_columns
from covary._engine.source import Source
from covary._numeric.arrays import Mask
from covary._summaries.summary import Total
from covary.errors import CovaryError
from covary.messages import Cell
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.fit.reading import DesignReader
from covary.regression.terms import Terms

_REMEDY = "Recode it, or fit a new model."


def check_same_columns(source: Source, columns: Columns) -> None:
    require_columns(source, names_of(columns), "model")
    check_types(source, columns, "model")


def check_same_levels(stats: SufficientStats, terms: Terms) -> None:
    """Refuse a new level, which would be dropped or taken for the reference, and a reference without rows.

    Any other level may have lost its rows. Its term then has no estimate.
    """
    reader = stats.reader
    # A level that a column does not list reads as missing, so only then is there any to look for.
    if stats.n_missing and any(column.labelled for column in reader.columns):
        reader.fold_batches(stats.source, partial(_refuse_unlisted_levels, reader), "Checking levels")

    has_term = np.zeros(terms.design.size, bool)
    has_term[terms.coordinates] = True
    for category in terms.design.categories:
        span = terms.design.spans[category]
        has_rows = stats.level_counts[span] > 0
        is_known = has_term[span]
        if category.name in terms.reference:
            reference = category.levels.index(terms.reference[category.name])
            if not has_rows[reference]:
                raise _lost_reference(category.name, category.levels[reference])
            is_known[reference] = True

        is_new = has_rows & ~is_known
        if is_new.any():
            raise _new_level(category.name, category.levels[int(is_new.argmax())])


def _refuse_unlisted_levels(reader: DesignReader, batch: Batch) -> Total:
    """Only in the rows that the fit would otherwise use."""
    features = [feature for feature in reader.design.features if not feature.keeps_missing]
    needed = [*reader.roles.columns, *(column for feature in features for column in feature.columns)]
    is_usable = ~np.any([_is_missing(batch, column) for column in needed], axis=0)
    weights = reader.roles.weights.read_checked(batch)
    if weights is not None:
        is_usable &= weights > 0

    for column in reader.columns:
        if column.labelled:
            refuse_unseen_levels(batch, column, is_usable & (batch.codes(column) == UNSEEN), "model", _REMEDY)
    return Total(0)


def _is_missing(batch: Batch, column: Column) -> Mask:
    return batch.codes(column) == MISSING if column.labelled else np.isnan(batch.numbers(column))


def _lost_reference(column: str, level: Level) -> CovaryError:
    return CovaryError(
        "No complete row has the reference {level} of {column!r}. Fit a new model.",
        code="lost_reference",
        level=Cell(level),
        column=column,
    )


def _new_level(column: str, level: Level) -> CovaryError:
    return CovaryError(
        "Column {column!r} holds {level}, a level that the model was not fitted on. {remedy}",
        code="unseen_level",
        column=column,
        level=Cell(level),
        remedy=_REMEDY,
    )
