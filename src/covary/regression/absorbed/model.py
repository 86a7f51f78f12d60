"""A fitted model with absorbed columns."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from covary._data.column import Column, Level
from covary._display.blocks import Block
from covary._display.result import Frame, Spec, Working, tidy_frame
from covary.errors import CovaryError, public, unknown_column
from covary.regression.absorbed import display, margins, saving
from covary.regression.absorbed.predictor import AbsorbedPredictor
from covary.regression.absorbed.solution import AbsorbedSolution
from covary.regression.absorbed.working import working
from covary.regression.margins.averaging import Averages
from covary.regression.margins.result import Margins
from covary.regression.margins.scenarios import Scenario
from covary.regression.model import Model
from covary.regression.results.numbers import Section
from covary.regression.results.records import Term


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class AbsorbedModel(Model):
    _predictor: AbsorbedPredictor

    def __getitem__(self, term: str) -> Term:
        is_absorbed = term == "intercept" or any(str(term).startswith(f"{name}=") for name in self.absorbed)
        if is_absorbed and term not in self.terms:
            raise CovaryError(
                "The model has no term {term!r}: it is among the effects of {columns:listed}, which are "
                "absorbed. See .absorbed_effects(), or .means() for the target's level.",
                code="unknown_term",
                term=term,
                columns=self.absorbed,
            )
        return super().__getitem__(term)

    def absorbed_effects(self, column: Hashable | None = None) -> Frame:
        name = self.absorbed[0] if column is None else str(column)
        if name not in self.absorbed:
            raise unknown_column(column, self.absorbed, "the absorbed columns")
        effects = display.effects_of(self, self._predictor.effects, name)
        return tidy_frame({**effects, "level": effects["level"].tolist()}, self._library)

    @public
    def means(self, column: Hashable, *, at: Sequence[float] | None = None) -> Margins:
        absorbed = self._absorbed_column(column)
        if absorbed is None or at is not None:
            return super().means(column, at=at)
        return self._answer(margins.level_question(self._solution("averages"), absorbed, "means", None))

    @public
    def contrasts(self, column: Hashable, *, reference: Level | None = None) -> Margins:
        absorbed = self._absorbed_column(column)
        if absorbed is None:
            return super().contrasts(column, reference=reference)
        return self._answer(
            margins.level_question(self._solution("averages"), absorbed, "contrasts", reference)
        )

    def _working(self) -> Working:
        return working(self, self._solution("working").fit, self._predictor.effects)

    def _absorbed_column(self, name: Hashable) -> Column | None:
        return next((each for each in self._predictor.effects.levels.columns if each.name == str(name)), None)

    def _solution(self, purpose: str) -> AbsorbedSolution:
        solution = self._state_for(purpose).solution
        assert isinstance(solution, AbsorbedSolution)
        return solution

    def _average_one_fit(self, scenarios: Sequence[Scenario]) -> Averages:
        fit = self._solution("averages").fit
        assert self._specification is not None
        return margins.average(fit, self._predictor, scenarios, self._specification.se_kind)

    def _blocks(self) -> Sequence[Block]:
        heading, summary, *tables = super()._blocks()
        held_fixed = display.held_fixed(self, self._predictor.effects)
        return [heading, summary, held_fixed, *(tables if self.terms else [])]

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        kinds = dict(super()._charts())
        kinds["effects"] = partial(display.effects_chart, self, self._predictor.effects)
        if self._family.is_least_squares:
            kinds["within"] = lambda: display.within_chart(self, self._solution("plot within levels").fit)
        return kinds

    def _saved_section(self) -> Section:
        return Section("absorbed", saving.to_schema(self, self._predictor))
