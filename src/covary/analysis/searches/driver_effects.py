"""What a driver does to the target, with the other main drivers held fixed by curves."""

from covary._data.column import Column
from covary.analysis.detector import Context
from covary.analysis.effects import Outcome
from covary.analysis.model.adjusting import Adjustment
from covary.analysis.model.contrasts import Contrast
from covary.analysis.thresholds.target import DRIVER
from covary.analysis.wording import joined


def held_with(context: Context, column: Column) -> list[Column]:
    """The drivers before it, and the main ones after it that do not take over its own share.

    Time is held too, if the target drifts.
    """
    study = context.study
    drivers = [study.described[name] for name in context.fit.drivers]
    turn = drivers.index(column) if column in drivers else 0
    later = [other for other in drivers[turn:] if other is not column]
    gains = {driver.column: driver.gain for driver in context.fit.gains.drivers} if context.fit.gains else {}
    held = drivers[:turn] + [
        other
        for other in later
        # One that overlaps it and yet adds more was hiding its effect, and cannot be taking it over.
        if study.strength(other, column) < DRIVER.least_overlap
        or gains[other.name] > gains.get(column.name, 1)
    ]
    held = held[: DRIVER.most_held]

    time = study.structure.time
    if time and study.target and study.target.name in time.drifting:
        held += [
            other for other in study.features if other.name == time.name and other not in (column, *held)
        ]
    return held


def effect_sentence(context: Context, column: Column) -> str:
    """The mean response at two of its values. Empty if too few rows stand behind any two."""
    fit = context.fit
    assert fit.rows is not None
    assert fit.response is not None
    target = fit.response.column
    if not target.has_numbers:  # One class's share would tell little, so the class that differs most is told.
        effect = context.effects.get(column.name)
        text = effect.contrast(Outcome.of(context.study, target)) if effect else ""
        return f"Overall {text}." if text else ""

    groups = context.study.structure.groups
    held = held_with(context, column)
    names = [other.name for other in held]
    absorbed = None
    if groups and groups.is_absorbed:
        absorbed = fit.rows.groups
        names.insert(0, groups.name)

    adjustment = Adjustment.fit(fit.rows, fit.response, [column, *held], absorbed)
    contrast = Contrast.widest(adjustment, column)
    if contrast is None:
        return ""
    text = contrast.text(adjustment)
    return f"With {joined(names)} held fixed, {text}." if names else f"{text[0].upper()}{text[1:]}."
