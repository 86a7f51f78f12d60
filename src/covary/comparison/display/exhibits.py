"""A comparison's tables, described once for the terminal, the page and every kind of document."""

import math
from collections.abc import Callable, Iterator, Sequence

from covary._display.notation import level_text
from covary.comparison.display.answer import Answer
from covary.comparison.question import MOST_GROUPS
from covary.comparison.records import Part
from covary.export.exhibit import ColumnHead, Compound, Entry, Exhibit, ExhibitRow
from covary.export.numbers import Number, p_number
from covary.messages import listed
from covary.regression.estimates import Estimate

_INTERVAL = ("estimate", "low", "high")
_ERRORS = {
    "welch": "robust (Welch) errors",
    "hc1": "robust (HC1) errors",
    "hc3": "robust (HC3) errors",
    "classical": "classical errors",
    "cluster": "clustered errors",
    "jackknife": "cluster jackknife errors",
}


def differences_table(answer: Answer, lead: Sequence[str] = (), notes: Sequence[str] = ()) -> Exhibit:
    kinds = ["crude", "adjusted"] if answer.held else ["crude"]
    unit = ", points" if answer.is_share else ""
    headers = [ColumnHead(["Rows"])]
    if not answer.is_slope:
        headers.append(ColumnHead(["Share" if answer.is_share else "Mean"]))
    headers += [
        ColumnHead([kind.capitalize() + unit, f"({answer.interval_name})"], _INTERVAL) for kind in kinds
    ]
    headers.append(ColumnHead(["p"]))

    rows = []
    for level in answer.means or answer.differences:
        entries: list[Entry] = ["reference", *[None] * len(kinds)]
        if difference := answer.differences.get(level):
            entries = [_with_interval(answer.difference, getattr(difference, kind)) for kind in kinds]
            entries.append(p_number(difference.adjusted.p))
        if mean := answer.means.get(level):
            entries.insert(0, answer.mean(mean.crude.estimate))
        rows.append(ExhibitRow(level_text(level), [Number(mean.n if mean else answer.n), *entries]))

    title = f"Differences in {answer.quantity} by {answer.by}"
    if answer.is_slope:
        title = f"Change in {answer.quantity} per {answer.step} of {answer.by}"
    return Exhibit(
        title=title,
        lead=lead,
        headers=headers,
        sections=[rows],
        footnotes=[" ".join(_method(answer)), *notes],
    )


def parts_table(answer: Answer, most_groups: int = MOST_GROUPS) -> Exhibit:
    """From crude to adjusted, with a column for each group."""
    differences = answer.most_prominent(most_groups)
    is_whole = len(differences) == len(answer.differences)
    parts = [
        ExhibitRow(
            name,
            [_with_interval(answer.difference, each.explained[name]) for each in differences],
            is_indented=True,
        )
        for name in differences[0].explained
    ]
    sensitivity = [
        ExhibitRow("Robustness value", [Number(each.robustness, 1, "percent") for each in differences])
    ]
    footnote = f"Crude, less the parts (each with its own {answer.interval_name}), is adjusted."
    if not all(math.isclose(*each.range) for each in differences):
        sensitivity[:0] = [
            ExhibitRow(f"{word} over subsets", [answer.difference(each.range[end]) for each in differences])
            for end, word in enumerate(["Least", "Greatest"])
        ]
        footnote += " The subsets are every choice among the given columns."
    return Exhibit(
        title=f"From crude to adjusted{answer.in_points}"
        + ("" if is_whole else f", for the {most_groups} clearest groups"),
        headers=[ColumnHead([level_text(each.level)], _INTERVAL) for each in differences],
        sections=[
            [
                ExhibitRow("Crude", [answer.difference(each.crude.estimate) for each in differences]),
                *parts,
                ExhibitRow("Adjusted", [answer.difference(each.adjusted.estimate) for each in differences]),
            ],
            sensitivity,
        ],
        footnotes=[
            f"{footnote} The robustness value is the share of the leftover variance of both group and target "
            "that an unmeasured column must explain to erase the adjusted difference."
        ],
    )


def means_table(answer: Answer) -> Exhibit:
    rows = [
        ExhibitRow(
            level_text(level),
            [_with_interval(answer.mean, mean.crude), _with_interval(answer.mean, mean.adjusted)],
        )
        for level, mean in answer.means.items()
    ]
    return Exhibit(
        title=f"Mean {answer.quantity} by {answer.by}".replace("Mean share", "Share"),
        headers=[
            ColumnHead([kind, f"({answer.interval_name})"], _INTERVAL) for kind in ("Crude", "Adjusted")
        ],
        sections=[rows],
        footnotes=["An adjusted mean gives every group the same mix of the columns held fixed."],
    )


def _with_interval(as_number: Callable[[float], Number], estimate: Estimate | Part) -> Entry:
    figures = [as_number(value) for value in (estimate.estimate, estimate.ci_low, estimate.ci_high)]
    return Compound("{}\n({}, {})", figures) if estimate.se > 0 else figures[0]


def _method(answer: Answer) -> Iterator[str]:
    clusters = f" on {answer.n_clusters:,} clusters of {listed(answer.clusters)}" if answer.clusters else ""
    yield f"Least squares on {Number(answer.n)} rows, with {_ERRORS[answer.se_kind]}{clusters}."
    if answer.held:
        curves = f" (with a curve for {listed(answer.curved, len(answer.held))})" if answer.curved else ""
        yield f"Adjusted holds {listed(answer.held, len(answer.held))} fixed{curves}, and p is its test."
    if answer.n_compared > 1:
        yield f"Intervals and p allow for comparing {answer.n_compared} groups with the reference (Šidák)."
