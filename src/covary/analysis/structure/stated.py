"""What the user says of the table. It is never second-guessed."""

from __future__ import annotations

from dataclasses import dataclass

from covary._engine.weights import weight_kind_named
from covary.errors import CovaryError, check_choice
from covary.messages import Option

_FAMILIES = ("auto", "linear", "logistic", "poisson", "negbin", "ordinal", "multinomial")


@dataclass(frozen=True, kw_only=True)
class Stated:
    """The keywords of `analyze`, with each name known to be in the table."""

    target: str | None = None
    exclude: tuple[str, ...] = ()
    focus: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    cluster: str | None = None
    time: str | None = None
    event: str | None = None
    weights: str | None = None
    weight_kind: str | None = None
    exposure: str | None = None
    family: str = "auto"
    positive: tuple[str, ...] = ()
    """The columns whose positive level was named."""

    def __post_init__(self) -> None:
        check_choice("family", self.family, _FAMILIES)
        weight_kind_named(self.weight_kind, has_weights=self.weights is not None)
        self._check_target_given()
        self._check_one_role_each()

    @property
    def roles(self) -> dict[str, str]:
        """From each keyword that names one column to that column."""
        keywords = ("target", "cluster", "time", "event", "weights", "exposure")
        return {keyword: name for keyword in keywords if (name := getattr(self, keyword)) is not None}

    @property
    def spoken_for(self) -> set[str]:
        """The columns that no rule may give a role."""
        return {*self.roles.values(), *self.focus, *self.keep}

    @property
    def unfit_for_time(self) -> set[str]:
        """Time stays a feature, so the user may well ask about it."""
        return self.spoken_for.difference(self.focus)

    def _check_target_given(self) -> None:
        about_target = {
            "focus": bool(self.focus),
            "event": self.event is not None,
            "exposure": self.exposure is not None,
            "family": self.family != "auto",
        }
        for keyword, is_given in about_target.items():
            if is_given and self.target is None:
                raise CovaryError(
                    "{option} is about a target. Give one too.",
                    code="target_required",
                    option=Option(keyword, bare=True),
                )

    def _check_one_role_each(self) -> None:
        if self.target in self.exclude:
            raise CovaryError(
                "The target {column!r} is also excluded. Take it out of {option}.",
                code="two_roles",
                column=self.target,
                option=Option("exclude", bare=True),
            )

        named = [*self.roles.items(), *(("exclude", name) for name in self.exclude)]
        # Time is a feature as well as an order.
        features = {name: keyword for keyword in ("keep", "focus") for name in getattr(self, keyword)}
        named += [(keyword, name) for name, keyword in features.items() if name != self.time]

        keyword_of: dict[str, str] = {}
        for keyword, name in named:
            if keyword_of.setdefault(name, keyword) != keyword:
                raise CovaryError(
                    "Column {column!r} is named in both {first} and {second}. Take it out of one.",
                    code="two_roles",
                    column=name,
                    first=Option(keyword_of[name], bare=True),
                    second=Option(keyword, bare=True),
                )
