"""`driver`: the columns that add most to the additive model, each with its effect in the target's units."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from covary._data.column import Column
from covary._display.blocks import percent
from covary.analysis.calls import adjusting_call
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.effects import Effect
from covary.analysis.finding import INSIGHT, Finding
from covary.analysis.model.gains import Driver, TargetGains
from covary.analysis.pictures import share_bars
from covary.analysis.searches.driver_effects import effect_sentence, held_with
from covary.analysis.structure.dependence import correlation
from covary.analysis.study import Study
from covary.analysis.thresholds.target import DRIVER
from covary.analysis.wording import decimals, joined, signed
from covary.messages import Message, concatenated

_TELL_EFFECTS = ("reversal", "confounded", "focus")


def find_drivers(context: Context) -> Iterator[Finding]:
    """The first two in full, and a large third. The second lists the rest, and those told elsewhere."""
    gains = context.fit.gains
    if gains is None:
        return
    told = {finding.columns[0] for finding in context.findings if finding.kind in _TELL_EFFECTS}
    dominant = [finding.columns[0] for finding in context.findings if finding.kind == "dominant"]
    others = [driver for driver in gains.drivers if driver.column not in dominant]
    quotable = [driver for driver in others if not _acts_only_in_pair(gains, driver)]
    untold = [driver for driver in quotable if driver.column not in told or driver is gains.drivers[0]]

    leading = untold[: DRIVER.always_told - len(dominant)] or quotable[:1]
    further = untold[len(leading) : DRIVER.told_in_full - len(dominant)]
    in_full = leading + [driver for driver in further if driver.gain >= DRIVER.large_share * gains.whole]
    for index, driver in enumerate(in_full):
        rest = [other for other in others if other not in in_full] if driver is leading[-1] else []
        yield _finding(context, driver, rest, beyond=[] if index else dominant, rank=index + len(dominant))


def _acts_only_in_pair(gains: TargetGains, driver: Driver) -> bool:
    """Its effects then cancel on average, and `interaction` tells them."""
    is_paired = any(driver.column in pair for pair in gains.additive.pairs)
    if not is_paired or gains.subsets.explained([driver.column]) >= DRIVER.least_share_alone * driver.gain:
        return False
    pairs = [pair for pair in gains.additive.pairs if driver.column in pair]
    return sum(
        map(gains.subsets.lost_without_pair, pairs)
    ) >= DRIVER.least_share_in_pairs * gains.subsets.lost_without([driver.column])


def _finding(
    context: Context, driver: Driver, rest: Sequence[Driver], *, beyond: list[str], rank: int
) -> Finding:
    study = context.study
    gains = context.fit.gains
    target = study.target
    assert gains is not None
    assert target is not None
    column = study.described[driver.column]

    drifts = _drifts_with_target(study, column)
    sentences = [_gain_sentence(context, driver, drifts=drifts)]
    sentences.append(_changes_sentence(study, column, target) if drifts else effect_sentence(context, column))
    if rest:
        shares = [f"{other.column} ({percent(other.gain).text})" for other in rest]
        sentences.append(f"Also adding to the fit: {joined(shares, most=DRIVER.most)}.")

    effect = context.effects.get(driver.column)
    is_drawn = effect is not None and not (study.structure.event or study.structure.exposure)
    added = share_bars("share of the variance added", {each.column: each.gain for each in gains.drivers})
    named = [*driver.stand_ins[: DRIVER.most_stand_ins], *beyond, *(other.column for other in rest)]
    return Finding(
        kind="driver",
        columns=list(dict.fromkeys([driver.column, target.name, *named])),
        text=" ".join(filter(None, sentences)),
        action=_action(context, target, column, None if drifts else effect),
        value=driver.gain,
        importance=DRIVER.importance_by_rank[rank](driver.gain / (gains.whole or 1)),
        picture=effect.picture() if effect and is_drawn else added,
    )


def _drifts_with_target(study: Study, column: Column) -> bool:
    time = study.structure.time
    return bool(
        time and time.is_series and study.target and {column.name, study.target.name} <= {*time.drifting}
    )


def _changes_sentence(study: Study, column: Column, target: Column) -> str:
    """Their levels would show the drift, which may even have the other sign."""
    changes = np.diff(study.block([column, target])[:, study.time_order])
    return f"From step to step, their changes have r = {signed(correlation(*changes))}."


def _gain_sentence(context: Context, driver: Driver, *, drifts: bool) -> str:
    gains = context.fit.gains
    assert gains is not None
    share = percent(driver.gain).text
    if drifts:
        text = f"{driver.column} moves with {gains.target} by more than their drift accounts for"
    elif driver is gains.drivers[0]:
        text = f"{driver.column} explains {share} of the variance of {gains.target}"
    else:
        earlier = joined(context.fit.drivers[: gains.drivers.index(driver)])
        text = f"After {earlier}, {driver.column} explains {share} more of {gains.target}"
    if stand_ins := driver.stand_ins[: DRIVER.most_stand_ins]:
        text += f" ({joined(stand_ins, word='or')} would do nearly as well)"
    return f"{text}."


def _action(context: Context, target: Column, column: Column, effect: Effect | None) -> Message:
    """A straight line's two figures are left out where it misses most of the link."""
    sizes = ""
    if (
        effect
        and math.isfinite(effect.adjusted)
        and effect.alone**2 >= DRIVER.least_linear_share * effect.explained
    ):
        sizes = (
            f"Its correlation is {decimals(effect.alone)} alone, "
            f"{decimals(effect.adjusted)} with the other columns held fixed."
        )
    advice = Message(
        "This shows no cause. For its interval: {call}.",
        code="look_closer",
        call=adjusting_call(context.study, target, column, held_with(context, column)),
    )
    return concatenated([sizes, advice])


DETECTOR = Detector(
    kind="driver",
    stage=Stage.AFTER_MODEL,
    find=find_drivers,
    needs=("dominant", *_TELL_EFFECTS),
    tie_order=80,
    ranks_its_own=True,
    tag=INSIGHT,
)
