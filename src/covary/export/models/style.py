"""The keywords of `table`, checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from covary.errors import CovaryError, check_choice, check_whole
from covary.messages import Option
from covary.regression.results.numbers import ModelResults

STAR_LEVELS = (0.05, 0.01, 0.001)
_MOST_DECIMALS = 15


@dataclass(frozen=True, kw_only=True)
class Style:
    show: str
    ratios: bool
    stars: bool
    decimals: int | None
    features: Sequence[str] | None
    labels: Mapping[str, str]
    title: str | None

    def __post_init__(self) -> None:
        check_choice("show", self.show, ("interval", "se", "p"))
        check_choice("ratios", self.ratios, (True, False))
        check_choice("stars", self.stars, (True, False))
        if self.decimals is None:
            return
        check_whole("decimals", self.decimals)
        if self.decimals > _MOST_DECIMALS:
            raise CovaryError(
                "{option} asks for more digits than a number holds. Give at most {most}.",
                code="out_of_range",
                option=Option("decimals", self.decimals),
                most=_MOST_DECIMALS,
            )

    def label(self, name: str) -> str:
        return self.labels.get(name, name)

    def shows(self, feature: str) -> bool:
        return self.features is None or feature in self.features

    def as_ratios(self, model: ModelResults) -> bool:
        """A cell has one scale, and a standard error is on that of the coefficient."""
        return self.ratios and model._has_ratios and self.show != "se"
