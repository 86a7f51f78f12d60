"""The one cross-product from which every difference follows: of the given terms, the group and the target."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covary._data.column import Column, Level
from covary._encode.design.features import Category, Feature
from covary._encode.design.matrix import Design
from covary._engine.source import Source
from covary._numeric.arrays import Integers, Matrix, Vector
from covary.comparison.question import Question
from covary.errors import CovaryError
from covary.messages import Message, Option
from covary.regression.absorbed.census import LevelCensus, take_census
from covary.regression.absorbed.within import Within, demean
from covary.regression.fit.first_pass import SufficientStats, check_size, first_pass, refine_origins
from covary.regression.terms import lay_out_terms


@dataclass(frozen=True, eq=False, kw_only=True)
class CrossProducts:
    """Arrays run over the given terms, then the group's, then the target, in the reader's units.

    Where terms determine one another the later gives way, so the group's come last.
    """

    stats: SufficientStats
    coordinates: Integers
    """In the design."""
    given: dict[str, slice]
    """Each given column's terms. The widest comes first, so that the user's order changes nothing."""
    by: slice
    reference: Level | None
    census: LevelCensus | None
    absorption: Within | None

    @classmethod
    def of(cls, source: Source, question: Question, given: list[Feature]) -> CrossProducts:
        """It takes one pass, and two more if columns are absorbed."""
        by = question.by
        given = sorted(given, key=lambda feature: (-count_terms(feature), feature.name))
        design = Design([*given, by])
        check_size(design)
        stats = first_pass(source, design, question.roles, with_gram=True)
        _check_groups(stats, by)
        stats = refine_origins(stats)

        chosen = {} if question.reference is None else {by.name: question.reference}
        terms = lay_out_terms(
            design, stats.level_sizes, intercept=True, chosen_reference=chosen, keeps_every_level=False
        )
        spans = {name: slice(span.start - 1, span.stop - 1) for name, span in terms.spans.items()}
        census = take_census(stats) if question.roles.absorbed else None
        return cls(
            stats=stats,
            coordinates=np.append(terms.coordinates[1:], design.target),
            by=spans.pop(by.name),
            given=spans,
            reference=terms.reference.get(by.name),
            census=census,
            absorption=None if census is None else demean(stats, census, terms.coordinates[1:]),
        )

    @cached_property
    def means(self) -> Vector:
        """From the reader's origins."""
        return self.stats.sums[self.coordinates] / self.stats.weight

    @cached_property
    def scatter(self) -> Matrix:
        """About the means."""
        products = self.stats.products[np.ix_(self.coordinates, self.coordinates)]
        scatter = products - self.stats.weight * np.outer(self.means, self.means)
        varies = self.stats.centred_squares[self.coordinates] > 0
        return np.where(varies & varies[:, None], scatter, 0.0)

    @property
    def within(self) -> Matrix:
        """Of what the absorbed levels leave, which is the scatter if there are none."""
        return self.scatter if self.absorption is None else self.absorption.products

    @property
    def n_contrasts(self) -> int:
        return self.by.stop - self.by.start

    @property
    def n_within(self) -> float:
        """The rows that count in an adjusted fit, where one that is alone in an absorbed level does not."""
        return self.stats.n if self.census is None else self.census.n

    @property
    def df_within(self) -> float:
        """What the mean, or the absorbed levels, leave of those."""
        return self.n_within - (1 if self.census is None else self.census.df_used)

    def level_sizes(self) -> dict[Column, Vector]:
        """The rows behind each level of every category, which decide what a page may name."""
        stats = self.stats
        sizes = {each.column: stats.level_sizes[stats.design.spans[each]] for each in stats.design.categories}
        if self.census is not None:
            levels = self.census.levels
            for column, span in zip(levels.columns, levels.spans, strict=True):
                sizes[column] = self.census.level_rows[span.start : span.stop]
        if len(stats.roles.target.levels) == 2:
            share = stats.means[stats.design.target]
            sizes[stats.roles.target] = np.round(stats.n * np.array([1 - share, share]))
        return sizes

    @property
    def unit(self) -> float:
        """What a difference is multiplied by, to be in the user's units."""
        reader = self.stats.reader
        return reader.target_unit / reader.coordinate_units[self.coordinates[self.by.start]]


def count_terms(feature: Feature) -> int:
    return len(feature.levels) - 1 if isinstance(feature, Category) else len(feature.terms)


def _check_groups(stats: SufficientStats, by: Feature) -> None:
    where = ""
    if stats.n_missing:
        where = Message(
            " Missing values are in {columns}.", code="missing_values", columns=stats.missing_text()
        )
    if stats.n_used < 2:
        raise CovaryError(
            "Too few rows to compare: {used:counted row} of {read:,} can be used.{where} "
            "Hold fewer columns fixed, or add rows.",
            code="too_few_rows",
            used=stats.n_used,
            read=stats.n_read,
            where=where,
        )

    span = stats.design.spans[by]
    if not stats.centred_squares[span].any():
        raise CovaryError(
            "{column!r} has only one group on the {rows:,} rows that can be used, so there is nothing to "
            "compare.{where} Name a column of two or more groups in {option}.",
            code="one_group",
            column=by.name,
            rows=stats.n_used,
            where=where,
            option=Option("by", bare=True),
        )
