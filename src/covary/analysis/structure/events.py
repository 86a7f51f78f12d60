"""A follow-up time, with a flag for whether it ended."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from covary._data.column import Column, Level
from covary.analysis.structure import names
from covary.analysis.structure.dependence import correlation
from covary.analysis.structure.endings import Ending, ending_of, ending_of_target, is_duration, is_named_flag
from covary.analysis.structure.preview import Preview
from covary.analysis.structure.record import Decision, Structure
from covary.analysis.thresholds.structure import CENSORED
from covary.errors import CovaryError
from covary.lifetimes.columns import event_column
from covary.messages import Cell, Message, Option
from covary.report.picture import Picture


def find_event(preview: Preview, structure: Structure) -> Structure:
    target = preview.target
    stated = preview.stated
    if target and stated.event:
        flag = preview.source.named(stated.event)
        return _with_event(preview, structure, flag, _stated_level(preview, target, flag))
    if stated.exposure or stated.family != "auto" or structure.counts:
        return structure
    if target is None or target.kind == "binary":
        return _tell_any_pair(preview, structure)

    free = preview.free(structure)
    endings = [ending_of_target(preview, target, flag) for flag in free if flag.kind == "binary"]
    if found := list(filter(None, endings)):
        best = min(found, key=lambda ending: (not is_named_flag(ending.flag), ending.link))
        code = 1 if best.flag.name in stated.positive else best.code
        return _with_event(preview, structure, best.flag, preview.levels(best.flag)[code])

    outcomes = [column for column in free if _has_several_endings(preview, column)]
    if not (outcomes and is_duration(preview, target)):
        return structure
    structure = structure.setting_aside([outcomes[0].name], "how the time ended")
    starts = [column.name for column in preview.calendar_times if column in free]
    structure = structure.setting_aside(starts, "a date, which limits how long a row was watched")
    return structure.telling(_several_endings(preview, target, outcomes[0]))


def _has_several_endings(preview: Preview, column: Column) -> bool:
    return 2 < preview.distribution(column).distinct <= CENSORED.most_endings and is_named_flag(column)


def _stated_level(preview: Preview, time: Column, flag: Column) -> Level:
    """The one that the user named, or a 1 or a yes, or else the one that the values show."""
    if flag.name in preview.stated.positive:
        return flag.levels[-1]
    try:
        return event_column(preview.source, flag.name, None).levels[1]
    except CovaryError:
        ending = ending_of(preview, time, flag) if flag.kind == "binary" else None
        if ending is None:
            raise
        return preview.levels(flag)[ending.code]


def _with_event(preview: Preview, structure: Structure, flag: Column, level: Level) -> Structure:
    assert preview.target is not None
    distribution = preview.distribution(flag)
    ended = float(distribution.counts[preview.levels(flag).index(level)]) if level in flag.levels else 0.0
    waiting = distribution.n - ended
    other_level = next((other for other in flag.levels if other != level), level)

    action = Message(
        "The model is Cox's, which allows for that; the profile and the pairs do not. If the other value "
        "marks the end, name it in {positive}.",
        code="event_used",
        positive=Option("positive", {flag.name: other_level}),
    )
    if not preview.stated.event:
        action = Message(
            "{done} If it is no such flag, pass {keep}.",
            code="event_used",
            done=action,
            keep=Option("keep", [flag.name]),
        )
    decision = Decision(
        kind="censored",
        columns=[preview.target.name, flag.name],
        text=Message(
            "{time} is a follow-up time, which ended only where {flag} is {level}. The other "
            "{waiting:counted row} ({share:.0%}) lasted at least that long, so its plain mean is too short.",
            code="censored_time",
            time=preview.target.name,
            flag=flag.name,
            level=Cell(level),
            waiting=waiting,
            share=waiting / distribution.n,
        ),
        action=action,
        value=waiting / distribution.n,
        importance=CENSORED.event_importance(),
        picture=Picture("bars", "rows", ["ended", "not yet"], [ended, waiting]),
    )
    structure = replace(structure, event=flag.name, event_level=level)
    structure = structure.setting_aside([flag.name], "the event")
    return structure.setting_aside(_other_outcomes(preview, structure), "another outcome").telling(decision)


def _other_outcomes(preview: Preview, structure: Structure) -> list[str]:
    """Times to an earlier event, which often are the target and never pass it, and their flags."""
    assert preview.target is not None
    free = preview.free(structure)
    whole = preview.numbers(preview.target) * preview.target.unit
    outcomes = []
    for time in (column for column in free if column.is_measure):
        part = preview.numbers(time) * time.unit
        is_same = part == whole
        if len(np.unique(part[is_same])) < CENSORED.fewest_times or is_same.mean() < CENSORED.least_same:
            continue
        is_earlier = part < whole
        if (part > whole).mean() > CENSORED.most_later or not is_earlier.any():
            continue
        links = {
            flag: correlation(preview.ranks(flag), is_earlier.astype(np.float64))
            for flag in free
            if flag.kind == "binary"
        }
        outcomes += [
            time.name,
            *(flag.name for flag in links if abs(links[flag]) >= CENSORED.least_ending_link),
        ]
    return outcomes


def _several_endings(preview: Preview, time: Column, outcome: Column) -> Decision:
    counts = preview.distribution(outcome).counts.tolist()
    return Decision(
        kind="censored",
        columns=[time.name, outcome.name],
        text=Message(
            "{time} looks like a follow-up time, and {outcome} like the {count} ways in which it can stop. "
            "Where nothing had happened yet, the true time is longer.",
            code="several_endings",
            time=time.name,
            outcome=outcome.name,
            count=len(counts),
        ),
        action=Message(
            "The model does not allow for that. Add a column that is 1 for the ending that you study, and "
            "name it in {event}. If this is an ordinary column, pass {keep}.",
            code="several_endings_left",
            event=Option("event"),
            keep=Option("keep", [outcome.name]),
        ),
        value=len(counts),
        importance=CENSORED.event_importance(),
        picture=Picture(
            "columns", f"rows by {outcome.name}", [str(index + 1) for index in range(len(counts))], counts
        ),
    )


def _tell_any_pair(preview: Preview, structure: Structure) -> Structure:
    """Where the target is the flag, or there is none, say how to ask about the time."""
    free = preview.free(structure)
    flags = [preview.target] if preview.target else [column for column in free if column.kind == "binary"]
    times = [column for column in free if is_duration(preview, column) and names.is_follow_up(column.name)]
    endings = filter(None, (ending_of(preview, time, flag) for flag in flags for time in times))
    ending = next((ending for ending in endings if ending.link < -CENSORED.least_link), None)
    if ending is None:
        return structure
    return structure.setting_aside([ending.time.name], "the follow-up time").telling(_pair_decision(ending))


def _pair_decision(ending: Ending) -> Decision:
    preview, time, flag, ended = ending
    counts = preview.distribution(flag).counts.tolist()
    return Decision(
        kind="censored",
        columns=[time.name, flag.name],
        text=Message(
            "{time} looks like a follow-up time, which {flag} ends. Rows were watched for unequal times, "
            "and the time is an outcome too, so it does not explain {flag}.",
            code="follow_up",
            time=time.name,
            flag=flag.name,
        ),
        action=Message(
            "No model here uses it, unless you pass {keep}. Study the two together:",
            code="follow_up_left",
            keep=Option("keep", [time.name]),
        ),
        remedy=("analyze", {"target": time.name, "event": flag.name}),
        value=counts[1 - ended] / sum(counts),
        importance=CENSORED.pair_importance(),
        picture=Picture("bars", "rows", ["ended", "not yet"], [counts[ended], counts[1 - ended]]),
    )
