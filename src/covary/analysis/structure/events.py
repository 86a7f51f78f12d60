"""A follow-up time, with a flag for whether it ended."""

from __future__ import annotations

import shlex
from dataclasses import replace

import numpy as np

from covary._data.column import Column, Level
from covary._numeric.arrays import Mask
from covary.analysis.structure import names
from covary.analysis.structure.dependence import correlation, skewness
from covary.analysis.structure.keys import is_calendar_time
from covary.analysis.structure.preview import Preview
from covary.analysis.structure.record import Decision, Structure
from covary.analysis.thresholds.structure import CENSORED
from covary.errors import CovaryError
from covary.lifetimes.columns import event_column
from covary.messages import Call, Cell, Message, Option
from covary.report.picture import Picture

_ENDED = {"dead", "died", "death", "deceased", "event", "failed", "failure", "relapse", "ended", "churned"}
_WAITING = {"alive", "living", "censored", "censor", "survived", "ongoing", "active", "waiting"}


def find_event(preview: Preview, structure: Structure) -> Structure:
    target = preview.target
    if target is None:
        return _tell_any_pair(preview, structure)
    if preview.stated.event:
        return _with_stated_event(preview, structure, preview.stated.event)
    if preview.stated.exposure or preview.stated.family != "auto" or structure.counts:
        return structure
    if target.kind == "binary":
        return _tell_any_pair(preview, structure)
    flags = [column for column in preview.free(structure) if column.kind == "binary"]
    endings = {flag: code for flag in flags if (code := _ending_of_target(preview, target, flag)) is not None}
    if endings:
        flag = min(
            endings,
            key=lambda flag: (not _is_named(flag), _link_of_ending(preview, target, flag, endings[flag])),
        )
        return _with_event(preview, structure, flag, flag.levels[endings[flag]])
    if not _is_duration(preview, target):
        return structure

    outcomes = [column for column in preview.free(structure) if _has_several_endings(preview, column)]
    if outcomes:
        return structure.setting_aside([outcomes[0].name], "how the time ended").telling(
            _several_endings(preview, target, outcomes[0])
        )
    return structure


def _ending_of_target(preview: Preview, target: Column, flag: Column) -> int | None:
    """As `_ended_code`. A target that is not named as a time must behave as one beside a named flag."""
    if _is_duration(preview, target):
        return _ended_code(preview, target, flag)
    if not _has_durations(preview, target):
        return None
    for ended in (0, 1):
        if _stops_at_one_date(
            preview, target, preview.codes(flag) == 1 - ended, preview.codes(flag) == ended
        ):
            return ended
    if not _is_named(flag) or names.is_amount(target.name):
        return None
    if any(_is_duration(preview, column) for column in preview.varying):
        return None
    code = _ended_code(preview, target, flag)
    if code is None or names.is_event(flag.name):
        return code

    has_ended = preview.codes(flag) == code
    is_late = preview.ranks(target) >= np.nanquantile(preview.ranks(target), 1 - CENSORED.late_share)
    are_late_waiting = 1 - has_ended[is_late].mean() >= max(CENSORED.late_waiting, 1 - has_ended.mean() / 2)
    end_early = skewness(preview.numbers(target)[has_ended]) > CENSORED.least_skewness
    return code if are_late_waiting and end_early else None


def _link_of_ending(preview: Preview, time: Column, flag: Column, ended: int) -> float:
    """Negative where the times that ended are the shorter."""
    return correlation(preview.ranks(time), (preview.codes(flag) == ended).astype(np.float64))


def _is_duration(preview: Preview, column: Column) -> bool:
    return names.is_duration(column.name) and _has_durations(preview, column)


def _has_durations(preview: Preview, column: Column) -> bool:
    if column.kind not in ("discrete", "continuous"):
        return False
    distribution = preview.distribution(column)
    has_values = distribution.distinct >= min(CENSORED.fewest_times, distribution.n / 2)
    return has_values and distribution.low >= 0 and not is_calendar_time(column, distribution)


def _is_named(flag: Column) -> bool:
    has_telling_level = not _WAITING.isdisjoint(str(level).lower() for level in flag.levels)
    is_flag = names.is_ending(flag.name) or names.is_waiting(flag.name) or names.is_censoring(flag.name)
    return is_flag or has_telling_level


def _ended_code(preview: Preview, time: Column, flag: Column) -> int | None:
    """Which of the flag's two levels means that the time ended. None if it is no such flag."""
    words = [str(level).lower() for level in flag.levels]
    for code, word in enumerate(words):
        if words[1 - code] in _WAITING or (word in _ENDED and _is_named(flag)):
            return code

    codes = preview.codes(flag)
    for code in (0, 1):
        states = (codes == 1 - code, codes == code)
        if _stops_at_one_time(preview, time, *states) or _stops_at_one_date(preview, time, *states):
            return code

    if not _is_named(flag) or not set(words) <= {"0", "1", "2", "no", "yes", "false", "true"}:
        return None
    if names.is_waiting(flag.name):
        return 0
    if names.is_censoring(flag.name):  # Those still waiting have mostly been followed for longer.
        return int(correlation(preview.ranks(time), preview.ranks(flag)) < 0)
    return 1


def _stops_at_one_time(preview: Preview, time: Column, is_waiting: Mask, has_ended: Mask) -> bool:
    """Whether only the waiting rows run up to the longest time, as where all are followed equally long."""
    if min(is_waiting.sum(), has_ended.sum()) < CENSORED.fewest_rows:
        return False
    is_last = preview.codes(time) == preview.codes(time).max()
    return (
        is_last[is_waiting].mean() >= CENSORED.at_end and is_last[has_ended].mean() <= CENSORED.ended_at_end
    )


def _stops_at_one_date(preview: Preview, time: Column, is_waiting: Mask, has_ended: Mask) -> bool:
    """Whether the waiting rows' times are shorter the later they started, and are the most that could be."""
    if min(is_waiting.sum(), has_ended.sum()) < CENSORED.fewest_rows:
        return False
    times = preview.numbers(time)
    for start in map(preview.numbers, preview.calendar_times):
        is_in_step = correlation(start[is_waiting], times[is_waiting]) < -CENSORED.in_step
        if is_in_step and correlation(start[has_ended], times[has_ended]) > -CENSORED.out_of_step:
            rows = is_waiting & ~np.isnan(start + times)
            slope = np.cov(start[rows], times[rows])[0, 1] / start[rows].var(ddof=1)
            ends = times - slope * start
            is_later = ends[has_ended] > np.quantile(ends[rows], 1 - CENSORED.late_share)
            if is_later.mean() < CENSORED.late_share / 2:
                return True
    return False


def _has_several_endings(preview: Preview, column: Column) -> bool:
    return (
        _is_named(column)
        and preview.distribution(column).distinct <= CENSORED.most_endings
        and column.kind != "binary"
    )


def _with_stated_event(preview: Preview, structure: Structure, name: str) -> Structure:
    assert preview.target is not None
    flag = preview.source.named(name)
    if name in preview.stated.positive:
        level = flag.levels[-1]
    else:
        try:
            level = event_column(preview.source, name, None).levels[1]
        except CovaryError:
            code = _ended_code(preview, preview.target, flag) if flag.kind == "binary" else None
            if code is None:
                raise
            level = flag.levels[code]
    return _with_event(preview, structure, flag, level)


def _with_event(preview: Preview, structure: Structure, flag: Column, level: Level) -> Structure:
    assert preview.target is not None
    if flag.name in preview.stated.positive:
        level = flag.levels[-1]
    distribution = preview.distribution(flag)
    ended = float(distribution.counts[flag.levels.index(level)]) if level in flag.levels else 0.0
    waiting = distribution.n - ended

    action = Message(
        "The model is Cox's, which allows for that; the profile and the pairs do not. If the other value "
        "marks the end, name it in {positive}.",
        code="event_used",
        positive=Option(
            "positive", {flag.name: next((other for other in flag.levels if other != level), level)}
        ),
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
    return structure.setting_aside([flag.name], "the event").telling(decision)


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
    times = [column for column in free if _is_duration(preview, column) and names.is_follow_up(column.name)]
    for flag in flags:
        for time in times:
            ended = _ended_code(preview, time, flag)
            if ended is not None and _link_of_ending(preview, time, flag, ended) < -CENSORED.least_link:
                if preview.target:
                    structure = structure.setting_aside([time.name], "the follow-up time")
                return structure.telling(_pair_decision(preview, time, flag, ended))
    return structure


def _pair_decision(preview: Preview, time: Column, flag: Column, ended: int) -> Decision:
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
            "Study the two together: {call}. No model here uses it, unless you pass {keep}.",
            code="follow_up_left",
            keep=Option("keep", [time.name]),
            call=Call(
                f"cv.analyze(table, {time.name!r}, event={flag.name!r})",
                f"covary analyze FILE {shlex.join(['--target', time.name, '--event', flag.name])}",
            ),
        ),
        value=counts[1 - ended] / sum(counts),
        importance=CENSORED.pair_importance(),
        picture=Picture("bars", "rows", ["ended", "not yet"], [counts[ended], counts[1 - ended]]),
    )
