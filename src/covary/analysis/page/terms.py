"""A model's terms as the page lists them: those that matter first, and ratios for a stated step."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from covary._display.blocks import p_value
from covary._display.text import printable
from covary.analysis.model.steps import stepped_figures
from covary.analysis.study import Study
from covary.messages import counted
from covary.regression.display.tables import ratio_name
from covary.regression.model import Model
from covary.report.privacy import FEWEST_IN_GROUP, Privacy
from covary.report.records import TermRow

_MOST_LEADING_TERMS = 16
_MOST_LEADING_LEVELS = 4
_LEADING_P = 0.05


@dataclass(frozen=True)
class TermList:
    study: Study
    privacy: Privacy
    model: Model
    first: Sequence[str]
    """The columns that lead, in order: the focus and the drivers."""

    def header(self) -> list[str]:
        level = f"{100 * self.model.confidence:g}%"
        return [ratio_name(self.model) or "estimate", f"{level} low", f"{level} high", "p"]

    def rows(self) -> tuple[list[TermRow], list[TermRow]]:
        """The rows to show, and the rows to fold away. A short table is shown whole."""
        model = self.model
        is_short = len(model.terms) <= _MOST_LEADING_TERMS
        leading: list[TermRow] = []
        folded: list[TermRow] = []
        named = [name for name in self.first if name in model._spans]
        for feature in dict.fromkeys([*named, *sorted(model._spans, key=self._weakness)]):
            shown = self._shown(feature)
            room = min(_MOST_LEADING_TERMS - len(leading), _MOST_LEADING_LEVELS)
            matters = feature in named or self._weakness(feature)[0] < _LEADING_P or not leading
            clearest = sorted(shown, key=lambda index: np.nan_to_num(model.p[index], nan=2))
            if leading and feature not in named:
                clearest = [index for index in clearest if model.p[index] < _LEADING_P]
            first = set(shown if is_short else clearest[: max(room, 0) * matters])
            rest = [index for index in shown if index not in first]
            leading += self._feature_rows(feature, sorted(first))
            folded += self._feature_rows(feature, rest)
            (leading if is_short else folded).extend(self._withheld_row(feature, shown))
        (leading if is_short else folded).extend(self._row("", index) for index in self._intercepts())
        return leading, folded

    def values(self) -> list[list[str | float | None]]:
        """Every term that may be named, in the model's order, as numbers for one unit of it."""
        model = self.model
        level = f"{100 * model.confidence:g}%"
        columns = {"estimate": model.estimate, "se": model.se}
        columns |= {f"{level} low": model.ci_low, f"{level} high": model.ci_high, "p": model.p}
        if name := ratio_name(self.model):
            columns |= {name: model.ratio, f"{name} low": model.ratio_low, f"{name} high": model.ratio_high}
        table = np.column_stack(list(columns.values())).tolist()

        def row(index: int) -> list[str | float | None]:
            figures = [float(f"{value:.10g}") if math.isfinite(value) else None for value in table[index]]
            return [printable(model.terms[index]), *figures]

        rows: list[list[str | float | None]] = [["term", *columns], *map(row, self._intercepts())]
        for feature in model._spans:
            shown = self._shown(feature)
            if shown and (reference := self._reference(feature)):
                rows.append([printable(reference), "reference"])
            rows += map(row, shown)
        return rows

    def _weakness(self, feature: str) -> tuple[float, float]:
        """The p-value of the feature's terms together. Where that underflows, Wald's statistic decides."""
        test = self.model.tests.get(feature)
        if test is None or math.isnan(test.p):
            return math.inf, 0.0
        return test.p, -test.statistic * test.df

    def _intercepts(self) -> list[int]:
        first = min((span.start for span in self.model._spans.values()), default=len(self.model.terms))
        return [index for index in range(first) if self._may_name(self.model.terms[index], [])]

    def _shown(self, feature: str) -> list[int]:
        """The indices of a feature's terms that describe no person and no few rows."""
        model = self.model
        column = self.study.described.get(feature)
        levels = column.levels if column else ()
        hidden = {f"{feature}={level}" for level in levels if self.privacy.hides(feature, level)}
        if hidden and len(levels) == 2:
            return []
        hidden |= {term for term, rows in model.rare_levels.items() if rows < FEWEST_IN_GROUP}
        about = [] if column else [name for name in self.study.described if name in feature]
        return [
            index
            for index in model._spans[feature]
            if model._design_term(model.terms[index]) not in hidden
            and self._may_name(model.terms[index], about)
        ]

    def _may_name(self, term: str, about: list[str]) -> bool:
        """A term can also hold a class of the target, or levels of the columns in a formula."""
        of_class = term.removesuffix(self.model._design_term(term)).removesuffix(": ")
        if of_class and self.privacy.hides(self.model.target, of_class):
            return False
        return self.privacy.text(term, about) == term

    def _reference(self, feature: str) -> str:
        if feature not in self.model.reference or self.privacy.hides(feature, self.model.reference[feature]):
            return ""
        return f"{feature}={self.model.reference[feature]}"

    def _feature_rows(self, feature: str, indices: list[int]) -> Iterator[TermRow]:
        if indices and (reference := self._reference(feature)):
            yield TermRow(feature=feature, term=reference, remark="reference")
        yield from (self._row(feature, index) for index in indices)

    def _withheld_row(self, feature: str, shown: list[int]) -> Iterator[TermRow]:
        if count := len(self.model._spans[feature]) - len(shown):
            is_key = feature in self.study.described and self.privacy.is_key(feature)
            cause = "of a personal key" if is_key else f"on under {FEWEST_IN_GROUP} rows"
            yield TermRow(
                feature=feature, term=feature, step=f"{counted(count, 'term')} {cause}", remark="withheld"
            )

    def _row(self, feature: str, index: int) -> TermRow:
        model = self.model
        term = model.terms[index]
        if math.isnan(model.estimate[index]):
            return TermRow(
                feature=feature, term=term, remark="aliased" if term in model.identities else "separated"
            )

        texts, words = stepped_figures(self.study, model, index)
        return TermRow(feature=feature, term=term, step=words, cells=[*texts, p_value(model.p[index]).text])
