"""One thing that an analyst should know, with its evidence."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from covary._display.blocks import Block, Heading
from covary._display.result import Result, Spec
from covary.report.picture import Picture
from covary.report.records import Tone

FIRST_SCREEN = 7
"""How many findings are shown before the rest are folded away."""


class Flag(Enum):
    """What a finding means for a column. The model and other detectors act on flags, and not on kinds."""

    LEAK = auto()
    """It gives the target away."""
    DETERMINED = auto()
    """The finding's other columns determine it."""
    FALSE_VALUES = auto()
    """Some of its numbers are not measurements."""
    LABELS = auto()
    """Its numbers are labels, with no order."""
    OUTLYING = auto()
    """A few far rows account for a line's poor fit to it."""


@dataclass(frozen=True)
class Tag:
    """How the report labels the findings of a kind."""

    tone: Tone = "plain"
    on_column: bool = True
    """Whether the list of columns shows the kind beside the finding's subject."""


INSIGHT = Tag("insight")
WARNING = Tag("warning")


@dataclass(frozen=True, repr=False, eq=False)
class Finding(Result):
    """One thing that an analyst should know about a table.

    Attributes:
        kind: what was found, such as "leak".
        columns: every column that it involves, its subject first.
        text: a sentence that says what was found.
        action: a sentence that says what to do.
        value: the number that the text rests on.
        importance: from 0 to 1, how much it changes the conclusions.
        picture: the evidence, as a few labelled numbers.
    """

    kind: str
    columns: list[str]
    text: str
    action: str
    value: float
    importance: float
    picture: Picture
    _flags: Mapping[Flag, Sequence[str]] = field(default_factory=dict, kw_only=True)
    """The columns that it puts each flag on."""
    _parts: Mapping[str, Sequence[str]] = field(default_factory=dict, kw_only=True)
    """From each total that it flags as determined to the columns that make it up."""
    _tag: Tag = field(default=Tag(), kw_only=True)

    def _blocks(self) -> Sequence[Block]:
        return [Heading(f"[{self.kind}]"), self.text, self.action]

    def _tidy(self) -> Mapping[str, Any]:
        return tidy_findings([self])

    def _charts(self) -> Mapping[str, Callable[[], Spec]]:
        return {"evidence": self.picture.chart}


def flagged_columns(findings: Iterable[Finding], *flags: Flag) -> set[str]:
    """The names of the columns that the findings give any of these flags."""
    return {name for finding in findings for flag in flags for name in finding._flags.get(flag, ())}


def kind_in_words(finding: Finding) -> str:
    return finding.kind.replace("_", " ")


def tidy_findings(findings: Sequence[Finding]) -> dict[str, Any]:
    """The columns of a table with a row for each finding."""
    return {
        "kind": [finding.kind for finding in findings],
        "columns": [", ".join(finding.columns) for finding in findings],
        "text": [str(finding.text) for finding in findings],
        "action": [str(finding.action) for finding in findings],
        "value": [finding.value for finding in findings],
        "importance": [finding.importance for finding in findings],
    }
