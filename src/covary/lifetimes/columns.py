"""The two columns of a censored time: how long each row was followed, and whether that ended in the event."""

from covary._data.column import Column, Level, Storage
from covary._data.kinds.rules import with_positive
from covary._data.table import Batch
from covary._engine.source import Source
from covary._numeric.arrays import Vector
from covary.errors import CovaryError
from covary.messages import Cell, Message, Option, concatenated

_ENDED = frozenset({"1", "1.0", "true", "yes", "y"})
_NOT_ENDED = frozenset({"0", "0.0", "false", "no", "n"})


def time_column(name: str, storage: Storage) -> Column:
    """A column of lengths of time. Durations count in days."""
    if storage == "datetime":
        raise CovaryError(
            "The time {column!r} holds dates, not lengths of time. Subtract each row's start from its end, "
            "or from the last day that it was followed.",
            code="dates_as_times",
            column=name,
        )
    if storage not in ("float", "integer"):
        raise CovaryError(
            "The time {column!r} holds neither numbers nor durations. Name how long each row was followed.",
            code="not_numeric",
            column=name,
        )
    return Column(name, "continuous", storage)


def check_times(times: Vector, name: str, batch: Batch) -> None:
    is_negative = times < 0
    if is_negative.any():
        raise CovaryError(
            "The time {column!r} holds a negative value{row_hint}. A length of time is 0 or more: "
            "correct it, or make it a missing value.",
            code="negative_time",
            column=name,
            row_hint=batch.row_hint(int(is_negative.argmax())),
        )


def event_column(source: Source, name: str, positive: Level | None) -> Column:
    """A column that reads as 1 where the time ended, and 0 where it was censored.

    Only 1, true and yes are taken for the event unasked: a wrong guess would reverse every result.
    """
    column = source.category(name)
    levels = column.levels
    if not 1 <= len(levels) <= 2:
        raise CovaryError(
            "The event {column!r} has {count:counted value}, and needs two: ended, and not yet. "
            "Make a column that is 1 for the ending that you study, and 0 for all else.",
            code="not_binary",
            column=name,
            count=len(levels),
        )

    if positive is not None and len(levels) == 2:
        return Column(name, "binary", column.storage, with_positive(column, positive).levels, labelled=True)

    words = _ENDED if positive is None else {str(positive).casefold()}
    ended = [level for level in levels if level == positive or str(level).casefold() in words]
    others = [level for level in levels if level not in ended]
    if len(ended) > 1 or not all(str(level).casefold() in _NOT_ENDED for level in others):
        raise CovaryError(
            "The event {column!r} holds {levels:listed}, so which means that the time ended is not known. "
            "Say which, with {remedies}.",
            code="unknown_event",
            column=name,
            levels=[Cell(level) for level in sorted(levels, key=str)],
            remedies=concatenated(map(_positive_option, sorted(levels, key=str)), " or "),
        )
    if not ended:
        raise no_events(name)
    censored = others[0] if others else ""
    return Column(name, "binary", column.storage, (censored, ended[0]), labelled=True)


def _positive_option(level: Level) -> Message:
    return Message("{option}", code="unknown_event", option=Option("positive", level))


def no_events(name: str) -> CovaryError:
    return CovaryError(
        "No time has ended: {column!r} marks no event in the rows that can be used. "
        "It should be 1 where the time ended, and 0 where the row was still waiting.",
        code="no_events",
        column=name,
    )


def event_note(event: Column) -> Message:
    """Says which value was read as the event, as a column may as well flag the censored rows."""
    return Message(
        "A time ended where {column} = {level}. The other rows were still waiting when last seen.",
        code="event_level",
        column=event.name,
        level=Cell(event.levels[1]),
    )
