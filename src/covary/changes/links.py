"""Links between columns that changed, apart from any change in the columns themselves.

Each column gives a few scores: a number its ranks within its own table and their distance from the middle,
and a category a flag for each common level. A link is the correlation of two scores, so it has a direction.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from covary._data.table import Batch
from covary._encode.codings import Coding
from covary._encode.ranks import Ranked
from covary._engine.memory import sample_of
from covary._numeric import inference
from covary._numeric.arrays import Integers, Vector
from covary.analysis.wording import agreeing, joined, signed
from covary.changes.change import LEAST_LINK_CHANGE, LINKS_ALPHA, Change, old_and_new
from covary.changes.pairing import ColumnPair, Side, Sides
from covary.changes.tallies import CellTally

SAMPLED_ROWS = 20_000
SAMPLING_ERROR = 0.02
"""Two standard errors of a difference of correlations on that many rows."""
MOST_COLUMNS = 200
_MOST_LEVELS = 6
_FEWEST_LEVEL_ROWS = 10
_FEWEST_ROWS = 20
_FEWEST_CURVED_BINS = 5
_MOST_TIED_SHARE = 0.5
_CURVED_INFLATION = 2
"""The influence function leaves out the error of the middle itself, which this allows for."""
_MOST_PARTNERS = 3
_ROUNDING = 1e-9
_RECODING = ("pile", "new_level", "lost_level", "renamed_level", "shares")
"""These changes of a column weaken or strengthen its links by themselves."""
_MOST_LEFT_OF_BROKEN = 0.25


@dataclass(frozen=True)
class _Score:
    coding: Coding
    words: str
    level: int | None = None
    is_curved: bool = False

    @property
    def name(self) -> str:
        return self.coding.column.name


@dataclass(frozen=True)
class ChangedLink:
    first: _Score
    second: _Score
    old: float
    new: float

    @property
    def names(self) -> tuple[str, str]:
        return self.first.name, self.second.name

    @property
    def size(self) -> float:
        return abs(self.new - self.old)

    @property
    def is_broken(self) -> bool:
        """Whether it has turned round, or all but vanished or appeared."""
        weaker, stronger = sorted([self.old, self.new], key=abs)
        return weaker / stronger < _MOST_LEFT_OF_BROKEN


def link_changes(
    sides: Sides, tallies: Mapping[ColumnPair, CellTally], others: Sequence[Change]
) -> list[Change]:
    """One change for all the links of a column. The subject changed itself, or else has the most links."""
    changed = {change.columns[0] for change in others}
    recoded = {change.columns[0] for change in others if change.kind in _RECODING}
    links = _changed_links(sides, tallies)
    links = [link for link in links if link.is_broken or recoded.isdisjoint(link.names)]
    changes = []
    while links:
        counts = Counter(name for link in links for name in link.names)
        subject = max(counts, key=lambda name: (name in changed, counts[name]))
        changes.append(_link_change(subject, [link for link in links if subject in link.names]))
        links = [link for link in links if subject not in link.names]
    return changes


def _changed_links(sides: Sides, tallies: Mapping[ColumnPair, CellTally]) -> list[ChangedLink]:
    """The clearest change for each pair of columns that has one, the largest first."""
    scores = [score for pair, tally in tallies.items() for score in _scores_of(pair, tally)]
    first, second = _pairs_to_test(scores)
    if not len(first):
        return []

    old, new = (_Sample(side, scores) for side in sides)
    alpha = LINKS_ALPHA / len(first)
    critical = -float(inference.normal_quantile(alpha / 2))
    r = np.array([old.r[first, second], new.r[first, second]])
    n = np.array([old.n[first, second], new.n[first, second]])

    # Normal theory is the least that a variance is taken to be, so it can rule out most pairs at once.
    with np.errstate(divide="ignore", invalid="ignore"):
        sizes = np.abs(r[1] - r[0])
        noise = np.sqrt(np.sum(1 / n, axis=0))
        is_candidate = sizes >= np.maximum(critical * noise * (1 - np.min(r**2, axis=0)), LEAST_LINK_CHANGE)
    candidates = np.flatnonzero(is_candidate & (n.min(axis=0) >= _FEWEST_ROWS))

    def plainest_first(pair: int) -> tuple[bool, float]:
        return scores[first[pair]].is_curved or scores[second[pair]].is_curved, -sizes[pair]

    links: dict[tuple[str, str], ChangedLink] = {}
    for pair in sorted(candidates.tolist(), key=plainest_first):
        link = ChangedLink(scores[first[pair]], scores[second[pair]], *r[:, pair].tolist())
        if link.names in links:
            continue
        # If nothing changed, both tables have one variance. A small table is apt to understate it.
        variance = max(sample.variance(first[pair], second[pair]) for sample in (old, new))
        if link.first.is_curved or link.second.is_curved:
            variance *= _CURVED_INFLATION
        if link.size >= critical * noise[pair] * math.sqrt(variance):
            links[link.names] = link
    return sorted(links.values(), key=lambda link: -link.size)


def _link_change(subject: str, links: Sequence[ChangedLink]) -> Change:
    link = links[0]
    own, other = (link.first, link.second) if link.first.name == subject else (link.second, link.first)
    partners = [name for each in links for name in each.names if name != subject]
    text = (
        f"The link between {own.words} and {other.words} changed: "
        f"their rank correlation went from {signed(link.old)} to {signed(link.new)}."
    )
    if others := partners[1:]:
        noun = agreeing(others, "link", "links")
        text += f" The {noun} of {subject} with {joined(others, _MOST_PARTNERS)} changed too."
    return Change(
        kind="link",
        columns=[subject, *partners],
        text=text,
        action="Refit any model that relies on the link. If it has vanished, check how the rows were joined.",
        size=link.size,
        picture=old_and_new("Rank correlation", [link.old, link.new]),
    )


def _scores_of(pair: ColumnPair, tally: CellTally) -> list[_Score]:
    name = pair.name
    coding = pair.coding
    if coding.cuts is not None:
        if np.min(tally.rows.sum(axis=1) - tally.rows.max(axis=1)) < _FEWEST_LEVEL_ROWS:
            return []
        has_middle = coding.size >= _FEWEST_CURVED_BINS and tally.pooled_shares.max() <= _MOST_TIED_SHARE
        curved = [_Score(coding, f"how far {name} is from its middle", is_curved=True)] if has_middle else []
        return [_Score(coding, name), *curved]

    rows = tally.rows.min(axis=0)
    is_common = (rows >= _FEWEST_LEVEL_ROWS) & tally.nameable(pair)
    codes = [1] if coding.size == 2 else np.argsort(-rows, kind="stable")[:_MOST_LEVELS].tolist()
    labels = coding.labels()
    return [_Score(coding, f"{name} = {labels[code]}", code) for code in codes if is_common[code]]


def _pairs_to_test(scores: Sequence[_Score]) -> Integers:
    """Scores of different columns, of which at most one is curved."""
    _, columns = np.unique([score.name for score in scores], return_inverse=True)
    is_curved = np.array([score.is_curved for score in scores], dtype=bool)
    is_tested = (columns[:, None] != columns) & ~(is_curved[:, None] & is_curved)
    return np.argwhere(np.triu(is_tested)).T


class _Sample:
    """One table's scores, and their weighted correlations on the rows that each pair has."""

    def __init__(self, side: Side, scores: Sequence[_Score]) -> None:
        source = sample_of(side.source, SAMPLED_ROWS)
        batch = source.whole()
        weights = side.weights.of(batch)
        self.weights = np.ones(batch.rows) if weights is None else weights
        values = np.array([_read(score, batch, self.weights) for score in scores])
        self.is_present = is_present = (~np.isnan(values)).astype(np.float64)
        self.values = x = np.nan_to_num(values, copy=False)
        # Rows that were sampled are no more evidence than their number, whatever they stand for.
        self.are_counts = side.weights.are_counts and source.rows == side.source.rows

        weighted = is_present * self.weights
        total = weighted @ is_present.T
        with np.errstate(divide="ignore", invalid="ignore"):
            means = x @ weighted.T / total
            variances = (x * x) @ weighted.T / total - means**2
            variances[variances < _ROUNDING] = np.nan
            self.r = ((x * self.weights) @ x.T / total - means * means.T) / np.sqrt(variances * variances.T)
            self.n = total if self.are_counts or weights is None else total**2 / (weighted @ weighted.T)

    def variance(self, first: int, second: int) -> float:
        """n times a correlation's variance, by its influence function, and at least normal theory's."""
        weights = self.weights * self.is_present[first] * self.is_present[second]
        shares = weights / weights.sum()
        x, y = (_standardised(self.values[index], shares) for index in (first, second))
        r = self.r[first, second]
        influence = x * y - r * (x * x + y * y) / 2
        emphasis = shares if self.are_counts else shares**2
        sandwich = influence**2 @ emphasis / emphasis.sum()
        return float(max(sandwich, (1 - r * r) ** 2))


def _standardised(values: Vector, shares: Vector) -> Vector:
    centred = values - values @ shares
    return centred / math.sqrt(centred**2 @ shares)


def _read(score: _Score, batch: Batch, weights: Vector) -> Vector:
    """Each row's score, from −1 to 1, or NaN."""
    if score.level is not None:
        codes = score.coding.codes(batch)
        return np.where(codes < 0, np.nan, codes == score.level)
    ranked = Ranked.of(batch.numbers(score.coding.column))
    counts = np.bincount(ranked.codes + 1, weights)[1:]
    centred = (2 * np.cumsum(counts) - counts) / (counts.sum() or 1) - 1
    return np.append(centred**2 if score.is_curved else centred, np.nan)[ranked.codes]
