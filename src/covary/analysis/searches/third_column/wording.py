"""The finding that tells what one third column does to some links."""

from collections.abc import Iterator, Sequence

import numpy as np

from covary._data.column import Column
from covary.analysis.calls import adjusting_call
from covary.analysis.detector import Context
from covary.analysis.finding import Finding
from covary.analysis.importance import Importance
from covary.analysis.model.contrasts import Contrast
from covary.analysis.searches.third_column.search import AdjustedAssociation, find_changed_links
from covary.analysis.study import Study
from covary.analysis.thresholds.target import THIRD_COLUMN
from covary.analysis.wording import joined, signed
from covary.messages import Message


def third_column_findings(context: Context, kind: str, importance: Importance) -> list[Finding]:
    """One finding for each third column, the most important first."""
    by_third: dict[Column, list[AdjustedAssociation]] = {}
    for change in sorted(context.shared(find_changed_links), key=lambda change: -_prominence(change)):
        if change.reverses == (kind == "reversal"):
            by_third.setdefault(change.z, []).append(change)

    groups = sorted(by_third.values(), key=lambda changes: -sum(map(_interest, changes)))
    tellings = (_findings(context.study, changes, kind, importance) for changes in groups)
    findings = (finding for telling in tellings if (finding := next(telling, None)))
    return [finding for finding, _ in zip(findings, range(THIRD_COLUMN.most_findings), strict=False)]


def _interest(change: AdjustedAssociation) -> float:
    """A gap between groups of rows is what people act on. One number standing in for another seldom is."""
    size = min(change.size, THIRD_COLUMN.full_size)
    return size + (THIRD_COLUMN.interest_of_category if change.x.is_category else 0)


def _novelty(study: Study, change: AdjustedAssociation) -> float:
    """That one of two overlapping columns can stand for the other is already told as `redundant`."""
    is_restated = not change.reverses and study.strength(change.x, change.z) >= THIRD_COLUMN.restating
    return THIRD_COLUMN.restating_discount if is_restated else 1


def _prominence(change: AdjustedAssociation) -> float:
    """Which link leads a finding: a category's, unless a number's is far larger."""
    return change.size * (THIRD_COLUMN.lead_of_category if change.x.is_category else 1)


def _findings(
    study: Study, changes: Sequence[AdjustedAssociation], kind: str, importance: Importance
) -> Iterator[Finding]:
    """The finding as each change would lead it, if its two means show the change as the test did."""
    for first in changes[: THIRD_COLUMN.most_leads]:
        x, y, z = first.x, first.y, first.z
        crude = first.fits.of(y, x=x)
        contrast = Contrast.widest(crude, x)
        if contrast is None:
            continue
        adjusted = contrast.means(first.fits.of(y, [z], x))
        (before,) = np.diff(contrast.means(crude)).tolist()
        (after,) = np.diff(adjusted).tolist()
        if not after * before < (0 if first.reverses else THIRD_COLUMN.most_quoted_share * before**2):
            continue

        response = crude.response
        low, high = map(response.text, adjusted)
        change = "turns round" if first.reverses else "mostly goes"
        text = (
            f"{x.name}'s link with {y.name} {change} once {z.name} is held fixed. "
            f"Overall {contrast.text(crude)}{_r(x, first.before.r)}, but among rows of the same {z.name} "
            f"the figures are {low} and {high}{_r(x, first.after.r)}."
        )
        others = [change for change in changes if change is not first]
        if others:
            text += f" Likewise {joined([_in_brief(study, change) for change in others], most=3)}."

        other_names = [column.name for change in others for column in (change.x, change.y)]
        yield Finding(
            kind=kind,
            columns=list(dict.fromkeys([x.name, y.name, z.name, *other_names])),
            text=text,
            action=Message(
                "{third} may be a common cause, a step on the path or a consequence. To compare: {call}.",
                code="hold_fixed",
                third=z.name,
                call=adjusting_call(study, y, x, [z]),
            ),
            value=first.after.r,
            importance=max(importance(_interest(each)) * _novelty(study, each) for each in changes),
            picture=response.difference_bars(
                f"difference in the {response.name}",
                {"alone": before, f"given {z.name}": after},
            ),
        )


def _r(x: Column, r: float) -> str:
    return f" (r = {signed(r)})" if x.is_measure else ""


def _in_brief(study: Study, change: AdjustedAssociation) -> str:
    return change.x.name if study.target else f"{change.x.name} with {change.y.name}"
