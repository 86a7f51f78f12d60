"""A model's notes on which rows it used, and how it read them."""

from collections.abc import Iterator

from covary._data.column import positive_notes
from covary._encode.design.features import FilledNumber
from covary.messages import Cell, Message
from covary.regression.fit.first_pass import SufficientStats
from covary.regression.terms import Terms


def data_notes(stats: SufficientStats, terms: Terms) -> list[str]:
    return [*_row_notes(stats), *_target_notes(stats), *_feature_notes(stats, terms)]


def _row_notes(stats: SufficientStats) -> Iterator[str]:
    if stats.n_missing:
        yield Message(
            "Left out {dropped:,} of {rows:,} rows for missing values in {columns}.",
            code="incomplete_rows",
            dropped=stats.n_read - stats.n_complete,
            rows=stats.n_read,
            columns=stats.missing_text(),
        )
    yield from stats.roles.weights.notes()
    if stats.n_used < stats.n_complete:
        yield Message(
            "Left out {rows:counted row} of weight 0{or_trials}.",
            code="zero_weights",
            rows=stats.n_complete - stats.n_used,
            or_trials=" or no trials" if stats.roles.trials else "",
        )


def _target_notes(stats: SufficientStats) -> Iterator[str]:
    target = stats.roles.target
    if stats.roles.exposure:
        yield Message(
            "Rates are for one unit of {column!r}.", code="exposure", column=stats.roles.exposure.name
        )
    if stats.roles.trials:
        yield Message(
            "The target counts successes out of {column!r}. Odds and predictions are for one trial.",
            code="trials",
            column=stats.roles.trials.name,
        )
    if not stats.family.predicts_class:  # Otherwise the title names the class.
        yield from positive_notes([target])
    if target.kind == "ordinal":
        yield Message(
            "The target counts by its position, from 1 for {level}.",
            code="ordinal_target",
            level=Cell(target.levels[0]),
        )


def _feature_notes(stats: SufficientStats, terms: Terms) -> Iterator[str]:
    design = stats.design
    columns = (*design.columns, stats.roles.target)

    dates = [column.name for column in columns if column.storage == "datetime" and not column.labelled]
    if dates:
        yield Message("Counted in days since 1970: {columns:listed}.", code="dates_as_days", columns=dates)

    filled = [feature.name for feature in design.numeric if isinstance(feature, FilledNumber)]
    if filled:
        yield Message(
            "Missing values in {columns:listed} take the column's mean, and a flag estimates how those rows "
            "differ.",
            code="missing_indicator",
            columns=filled,
        )

    termless = [category.name for category in design.categories if not terms.spans[category.name]]
    if termless:
        yield Message(
            "No term for {columns:listed}: the complete rows hold one level only.",
            code="one_level",
            columns=termless,
        )
