"""Findings about how the table is laid out: `identifier`, `constant`, `rare_level`, `duplicate_rows`."""

import math
from collections.abc import Iterator

import numpy as np

from covary._data.column import Column, Columns, names_of
from covary._display.blocks import percent
from covary._encode.ranks import Ranked
from covary._engine.memory import MemorySource
from covary._numeric.arrays import Integers, Vector
from covary._numeric.inference import chi2_p
from covary.analysis.finding import FEWEST_QUOTED, Finding, joined, share_bars, value_bars
from covary.analysis.study import Study
from covary.messages import counted

_RARE_ROWS = 10


def identifier_findings(study: Study) -> Iterator[Finding]:
    columns = [column for column in study.described.values() if column.kind == "identifier"]
    if names := [column.name for column in columns if column.name not in study.source.declared]:
        shares = {name: min(study.profile[name].distinct / study.profile[name].n, 1) for name in names}
        yield Finding(
            "identifier",
            names,
            f"{joined(names)} {'is' if len(names) == 1 else 'are'} set aside as naming the rows "
            f"({percent(min(shares.values())).text} distinct values).",
            f"If one is a measurement, say so: kinds={{{names[0]!r}: "
            f"'{'nominal' if study.described[names[0]].storage == 'text' else 'continuous'}'}}.",
            len(names),
            0.22,
            share_bars("distinct values", shares),
        )


def constant_findings(study: Study) -> Iterator[Finding]:
    if columns := [column for column in study.described.values() if column.kind == "constant"]:
        states = [f"{column.name} is {_state(study, column)}" for column in columns]
        yield Finding(
            "constant",
            names_of(columns),
            f"{joined(states)}, so nothing can go with {'it' if len(columns) == 1 else 'them'}.",
            "Drop it, or check that the export is complete."
            if len(columns) == 1
            else "Drop them, or check that the export is complete.",
            len(columns),
            0.2,
            value_bars(
                "rows with a value", {column.name: study.profile[column.name].n for column in columns}
            ),
        )


def _state(study: Study, column: Column) -> str:
    if not column.levels:
        return "empty"
    can_quote = study.profile[column.name].n >= FEWEST_QUOTED and len(str(column.levels[0])) <= 40
    return f"always {column.levels[0]}" if can_quote else "constant"


def rare_level_findings(study: Study) -> Iterator[Finding]:
    rare: dict[Column, dict[str, float]] = {}
    for column in study.columns:
        seen = study.seen[column.name]
        if not column.is_category or seen.distinct > 200:
            continue
        is_rare = (seen.counts < max(_RARE_ROWS, min(seen.n / 1000, 30))) & (seen.counts <= seen.n / 50)
        # Where most levels are thin, that is the column's nature and no level stands out.
        if is_rare.any() and seen.counts[is_rare].sum() < seen.n / 10:
            labels = study.coding(column).labels()
            places = np.flatnonzero(is_rare)[np.argsort(seen.counts[is_rare], kind="stable")]
            codes = (
                seen.values.astype(int) - column.first_number
                if column.labelled
                else np.arange(len(seen.values))
            )
            rare[column] = {f"{column.name} = {labels[codes[k]]}": seen.counts[k].item() for k in places}
    if rare:
        columns = sorted(rare, key=lambda column: (column is not study.target, -study.with_target(column)))
        levels = {level: count for column in columns for level, count in rare[column].items()}
        named = joined([f"{level} ({counted(count, 'row')})" for level, count in levels.items()], 3)
        yield Finding(
            "rare_level",
            names_of(columns),
            f"{counted(len(levels), 'level has', 'levels have')} too few rows to estimate: {named}.",
            "Check for misspellings, then pool each with a like level before modelling.",
            len(levels),
            0.55 if study.target in rare else 0.25,
            value_bars("rows", levels),
        )


def duplicate_findings(study: Study) -> Iterator[Finding]:
    """Rows that repeat another, identifiers aside, far more often than their few values would make them."""
    most_values = max((len(study.seen[column.name].values) for column in study.columns), default=0)
    if most_values in (0, study.source.rows):  # Nothing to compare, or a column that tells all rows apart.
        return
    columns = sorted(study.columns, key=lambda column: _match_chance(study, column))
    rows, every = study.rows, study.described.values()
    compared = [*columns, *(column for column in every if column.kind == column.storage == "text")]
    identifiers = [column for column in every if column.kind == "identifier"]
    repeats, aside = _repeats(rows, compared), " apart from their identifiers" * bool(identifiers)
    if repeats and not _is_beyond_chance(repeats, _chance_repeats(study, columns)):
        repeats = 0
    if repeated := [c for c in identifiers if study.profile[c.name].distinct < study.profile[c.name].n]:
        whole = _repeats(rows, [*repeated, *compared])
        repeats, aside = (whole, "") if 2 * whole > repeats else (repeats, aside)
    if repeats:
        share = repeats / rows.rows
        yield Finding(
            "duplicate_rows",
            names_of(columns),
            f"{counted(repeats, 'row repeats', 'rows repeat')} an earlier row{aside} "
            f"({percent(share).text} of the table"
            f"{study.basis(rows)}), far more than chance would give.",
            "Look for a repeated export or join, and drop the copies: they make every p-value too small.",
            repeats,
            0.4 + 0.45 * min(share * 20, 1),
            value_bars("rows", {"distinct": rows.rows - repeats, "repeats": repeats}),
        )


def _match_chance(study: Study, column: Column) -> float:
    """The chance that two rows agree in a column."""
    seen, rows = study.seen[column.name], study.source.rows
    if seen.rank_error:
        return (seen.missing / rows) ** 2 + 1 / seen.distinct
    return float(seen.counts @ seen.counts + seen.missing**2) / rows**2


def _chance_repeats(study: Study, columns: Columns) -> float:
    """The repeats that such columns give by chance. One that an earlier one predicts counts for less."""
    tied = np.tril(study.among(study.associations.matrix, columns), -1).max(axis=1)
    chance = math.exp((1 - tied**2) @ np.log([_match_chance(study, column) for column in columns]))
    return study.rows.rows**2 / 2 * chance


def _is_beyond_chance(repeats: int, expected: float) -> bool:
    """Poisson's upper tail, by way of chi-squared, with room for links that the estimate misses."""
    return bool(1 - chi2_p(2 * 3 * expected, 2 * repeats) < 1e-3)


def _repeats(rows: MemorySource, columns: Columns) -> int:
    """Rows drop out as soon as they differ from all others, so few columns are read in full."""
    alive, groups = np.arange(rows.rows), np.zeros(rows.rows)
    for column in columns:
        own = Ranked.of(_comparable(rows, column, alive))
        ranked = Ranked.of(groups * (len(own.counts) + 1) + own.codes + 1)
        has_twin = ranked.counts[ranked.codes] > 1
        alive, groups = alive[has_twin], ranked.codes[has_twin].astype(np.float64)
        if not len(alive):
            return 0
    return len(alive) - len(Ranked.of(groups).counts)


def _comparable(rows: MemorySource, column: Column, alive: Integers) -> Vector:
    store = rows.table.store(column.name)
    store = store if len(alive) == rows.rows else store.take(alive)
    return store.labels[0].astype(np.float64) if column.storage == "text" else store.numbers(0, len(alive))
