"""Settle a specification's terms. That takes the first pass, since they depend on the complete rows."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from covary._data.column import names_of
from covary._encode.design.features import Feature
from covary._encode.design.matrix import Design
from covary._engine.choosing import Choice, choose
from covary._engine.source import Source
from covary._numeric.arrays import Vector
from covary.errors import CovaryError
from covary.messages import Message, Option, concatenated
from covary.regression.features import as_features, large_categories, usable_features
from covary.regression.fit.first_pass import SufficientStats, check_size, first_pass, refine_origins
from covary.regression.fit.missing_values import MOSTLY_MISSING, settle_missing_values
from covary.regression.fit.refitting import check_same_columns, check_same_levels
from covary.regression.fit.roles import RoleColumns, find_role_columns
from covary.regression.formulas.expansion import formula_features
from covary.regression.formulas.syntax import ParsedTerms, parse_terms
from covary.regression.specification import Specification
from covary.regression.terms import Terms, lay_out_terms

_MOST_REASONS = 5


class Problem(NamedTuple):
    """All that a solver needs."""

    specification: Specification
    terms: Terms
    """The specification's."""
    stats: SufficientStats


def set_up(specification: Specification, source: Source) -> Problem | Specification:
    """Take the first pass, and choose the terms unless the specification already has them.

    If that pass shows that the default features need other handling, it gives a specification to fit instead.
    """
    chooser = _TermChooser(specification, source, find_role_columns(specification, source))
    if specification.terms is not None:
        return chooser.from_terms(specification.terms)
    if specification.formula is not None:
        return chooser.from_formula(specification.formula)
    if specification.features is not None:
        return chooser.from_names(specification.features)
    return chooser.from_all_columns()


def named_features(specification: Specification, source: Source) -> list[Feature]:
    """Those of a specification that has terms, a formula or features."""
    if specification.terms is not None:
        return specification.terms.design.features
    chooser = _TermChooser(specification, source, find_role_columns(specification, source))
    if specification.formula is not None:
        return chooser.of_formula(chooser.parsed(specification.formula))
    return chooser.of_names(specification.features or ())


@dataclass(frozen=True)
class _TermChooser:
    specification: Specification
    source: Source
    roles: RoleColumns

    def from_terms(self, terms: Terms) -> Problem:
        check_same_columns(self.source, [*terms.design.columns, self.roles.target])
        stats = self._first_pass(terms.design)
        check_same_levels(stats, terms)
        return Problem(self.specification, terms, refine_origins(stats))

    def from_formula(self, formula: str) -> Problem:
        parsed = self.parsed(formula)
        stats = self._sum_features(self.of_formula(parsed))
        return self._lay_out(stats, {}, may_have_intercept=parsed.has_intercept)

    def parsed(self, formula: str) -> ParsedTerms:
        return parse_terms(formula, lambda: names_of(self._usable().columns))

    def of_formula(self, parsed: ParsedTerms) -> list[Feature]:
        specification = self.specification
        return formula_features(
            self.source,
            parsed.terms,
            target=self.roles.target.name,
            chosen_reference=specification.reference,
            keeps_every_level=specification.options.penalty is not None,
            count_levels=self._count_levels,
        )

    def from_names(self, features: tuple[str, ...]) -> Problem:
        return self._lay_out(self._sum_features(self.of_names(features)), dict(self.specification.skipped))

    def of_names(self, features: tuple[str, ...]) -> list[Feature]:
        names = [name for name in features if name not in self.specification.exclude]
        if self.roles.target.name in names:
            raise CovaryError(
                "The target {column!r} cannot explain itself. Take it out of {option}.",
                code="two_roles",
                column=self.roles.target.name,
                option=Option("features", bare=True),
            )
        return self._of_columns(choose(self.source, names, least=0, roughly=True))

    def from_all_columns(self) -> Problem | Specification:
        """One pass will do if the complete rows suffice."""
        choice = self._usable()
        self._check_not_empty(choice)
        stats = self._sum_features(self._of_columns(choice))
        if stats.n_missing.keys().isdisjoint(names_of(choice.columns)):
            return self._lay_out(stats, choice.skipped)

        settled = settle_missing_values(self.specification, choice, stats)
        self._check_not_empty(choice.without(settled.skipped.keys() - choice.skipped, MOSTLY_MISSING))
        if (
            settled.options.missing == "complete"
            and not settled.flagged
            and settled.skipped == choice.skipped
        ):
            return self._lay_out(stats, choice.skipped)
        return settled

    def _usable(self) -> Choice:
        specification = self.specification
        besides = [*names_of(self.roles.columns), *specification.exclude]
        can_absorb = specification.absorbs_large_categories
        return usable_features(self.source, besides, self.roles.target, can_absorb=can_absorb)

    def _check_not_empty(self, choice: Choice) -> None:
        if choice.columns:
            return
        raise CovaryError(
            "No column is left to explain {column!r} by{reasons}. Name the features to use.",
            code="no_usable_columns",
            column=self.roles.target.name,
            reasons=_reasons(choice.skipped),
        )

    def _count_levels(self, design: Design) -> Vector:
        return refine_origins(first_pass(self.source, design, self.roles, with_gram=False)).level_sizes

    def _of_columns(self, choice: Choice) -> list[Feature]:
        specification = self.specification
        flags_all = specification.options.missing == "indicator"
        flagged = names_of(choice.columns) if flags_all else specification.flagged
        return as_features(self.source, choice.columns, specification.reference, flagged=flagged)

    def _sum_features(self, features: list[Feature]) -> SufficientStats:
        design = Design(features)
        takers = names_of(design.columns)
        if self.roles.family.has_reference_class:
            takers.append(self.roles.target.name)
        unused = [name for name in self.specification.reference if name not in takers]
        if unused:
            raise CovaryError(
                "{option} names {columns:listed}, which the model does not use. Add it to {features}.",
                code="unused_reference",
                option=Option("reference", bare=True),
                columns=unused,
                features=Option("features", bare=True),
            )
        if not self.specification.absorbs_large_categories:
            return self._first_pass(design)

        large = large_categories(features, [*self.specification.reference, *self.specification.roles.absorb])
        design = Design([feature for feature in features if feature not in large])
        return replace(self, roles=self.roles.absorbing(large))._first_pass(design)

    def _first_pass(self, design: Design) -> SufficientStats:
        specification = self.specification
        with_gram = specification.options.penalty is None
        if with_gram:
            check_size(design)

        has_few_passes = (
            specification.family.is_least_squares
            and specification.se_kind == "classical"
            and not specification.log_target
            and specification.estimator in ("glm", "mixed")
        )
        if self.roles.absorbed:
            has_few_passes = specification.family.is_least_squares
        stats = first_pass(
            self.source, design, self.roles, with_gram=with_gram, cache_rows=not has_few_passes
        )
        if specification.options.missing == "raise" and stats.n_missing:
            raise CovaryError(
                "There are missing values in {columns}. Fill them, or use {remedy}.",
                code="missing_values",
                columns=stats.missing_text(),
                remedy=Option("missing", "complete"),
            )
        return stats

    def _lay_out(
        self, stats: SufficientStats, skipped: dict[str, str], may_have_intercept: bool = True
    ) -> Problem:
        stats = refine_origins(stats)
        options = self.specification.options
        absorbed = tuple(names_of(stats.roles.absorbed))
        terms = lay_out_terms(
            stats.design,
            stats.level_sizes,
            intercept=bool(absorbed) or (options.intercept and may_have_intercept),
            chosen_reference=self.specification.reference,
            keeps_every_level=options.penalty is not None,
        )
        specification = replace(
            self.specification,
            roles=replace(self.specification.roles, absorb=absorbed),
            terms=terms,
            skipped=skipped,
            absorbed_by_default=absorbed[len(self.roles.absorbed) :],
        )
        return Problem(specification, terms, stats)


def _reasons(skipped: dict[str, str]) -> str:
    """The first few, in brackets."""
    reasons = [
        Message("{column!r}: {reason}", code="skipped", column=name, reason=reason)
        for name, reason in list(skipped.items())[:_MOST_REASONS]
    ]
    if not reasons:
        return ""
    return Message(" ({reasons})", code="skipped", reasons=concatenated(reasons, "; "))
