"""The finding that tells what one third column does to some links."""

from collections.abc import Iterable, Sequence

from covary._data.column import Column
from covary.analysis.finding import Finding
from covary.analysis.pictures import value_bars
from covary.analysis.searches.third_column.adjustment import AdjustedAssociation
from covary.analysis.study import Study
from covary.analysis.wording import joined, signed


def by_third_column(changes: Iterable[AdjustedAssociation]) -> list[list[AdjustedAssociation]]:
    groups: dict[Column, list[AdjustedAssociation]] = {}
    for change in changes:
        groups.setdefault(change.z, []).append(change)
    return list(groups.values())


def third_column_finding(
    study: Study, changes: Sequence[AdjustedAssociation], *, kind: str, given_z: str, importance: float
) -> Finding:
    """Tells the first change in full and the rest in brief. `given_z` is what x does once z is held fixed."""
    first, *others = changes
    x = _end_name(first, first.x)
    y = _end_name(first, first.y)
    z = first.z.name

    text = (
        f"{x} {_verb(first)} with {y} ({_measure(first, first.before)}), but {given_z} "
        f"among rows of the same {z} ({_measure(first, first.after)}{first.sample_clause})"
    )
    if others:
        text += f"; likewise {joined([_in_brief(study, change) for change in others], most=2)}"

    other_names = [column.name for change in others for column in (change.x, change.y)]
    return Finding(
        kind=kind,
        columns=list(dict.fromkeys([first.x.name, first.y.name, z, *other_names])),
        text=f"{text}.",
        action=f"Compare rows of like {z} before reading anything into {first.x.name}. "
        f"{z} may be a common cause, a step on the path or a consequence.",
        value=first.after,
        importance=importance,
        picture=value_bars(f"link of {x} with {y}", {"alone": first.before, f"given {z}": first.after}),
    )


def _verb(change: AdjustedAssociation) -> str:
    if not change.is_signed:
        return "goes"
    return "rises" if change.before > 0 else "falls"


def _end_name(change: AdjustedAssociation, column: Column) -> str:
    """In a correlation two words count as 0 and 1, so the one that counts as 1 is named."""
    if change.is_signed and column.kind == "binary" and column.labelled:
        return f"{column.name} = {column.levels[1]}"
    return column.name


def _figure(change: AdjustedAssociation, size: float) -> str:
    return signed(size) if change.is_signed else f"{size:.2f}"


def _measure(change: AdjustedAssociation, size: float) -> str:
    if not change.is_signed:
        return _figure(change, size)
    name = "rank r" if change.is_ranked else "r"
    return f"{name} = {_figure(change, size)}"


def _in_brief(study: Study, change: AdjustedAssociation) -> str:
    link = change.x.name if study.target else f"{change.x.name} with {change.y.name}"
    sizes = f"{_figure(change, change.before)} to {_figure(change, change.after)}"
    return f"{link} (in ranks, {sizes})" if change.is_ranked else f"{link} ({sizes})"
