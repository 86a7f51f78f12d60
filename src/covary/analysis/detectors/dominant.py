"""`dominant`: one column that gives most of the fit. It may be the heart of the matter, or known too late."""

from collections.abc import Iterator

from covary.analysis.calls import analysis_call
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import INSIGHT, Finding
from covary.analysis.model.gains import TargetGains
from covary.analysis.pictures import share_bars
from covary.analysis.searches.driver_effects import effect_sentence
from covary.analysis.thresholds.target import DOMINANT
from covary.analysis.wording import agreeing, decimals, joined
from covary.messages import Message


def find_dominant(context: Context) -> Iterator[Finding]:
    """The first driver and its stand-ins. Within groups or along a drift, shares of the fit say little."""
    study = context.study
    structure = study.structure
    gains = context.fit.gains
    target = study.target
    if target is None or gains is None or not gains.drivers or gains.whole < DOMINANT.least_fit:
        return
    if (structure.groups and structure.groups.is_absorbed) or (
        structure.time and target.name in structure.time.drifting
    ):
        return

    first = gains.drivers[0]
    column = study.described[first.column]
    copies = [
        name
        for name in first.stand_ins
        if study.strength(study.described[name], column) >= DOMINANT.near_copy
    ]
    names = [first.column, *copies]
    if len(names) == len(gains.subsets.columns) or first.column in structure.protected:
        return
    if structure.time and first.column == structure.time.name:
        return
    lost = gains.share_lost(names)
    is_needed = lost >= DOMINANT.least_lost and first.gain >= DOMINANT.least_share * gains.whole
    is_rivalled = any(other.gain > first.gain for other in gains.drivers[1:])
    if is_rivalled or not (is_needed or _is_far_ahead(gains, names)):
        return

    without = gains.whole * (1 - lost)
    or_copies = f" and its near {agreeing(copies, 'copy', 'copies')} {joined(copies)}" if copies else ""
    rebuilt = "" if lost >= DOMINANT.most_lost_if_rebuilt else ", as the others together can stand in"
    amount = "most" if 2 * first.gain > gains.whole else "much"
    text = (
        f"{first.column} gives {amount} of the fit of {gains.target}: "
        f"R² is {decimals(first.gain)} from it alone, {decimals(gains.whole)} from all the columns, "
        f"and {decimals(without)} without it{or_copies}{rebuilt}. "
        f"{effect_sentence(context, column)}"
    )
    yield Finding(
        kind="dominant",
        columns=[first.column, target.name, *copies],
        text=text.rstrip(),
        action=Message(
            "It stays in the model. If it is known only after {target} is, leave it out: {call}.",
            code="ask_when_known",
            target=target.name,
            call=analysis_call(study, exclude=names),
        ),
        value=lost,
        importance=DOMINANT.importance(),
        picture=share_bars(
            "share of the variance explained", {"with it": gains.whole, "without it": without}
        ),
    )


def _is_far_ahead(gains: TargetGains, names: list[str]) -> bool:
    """Other columns may together rebuild it, although it leaves little, or none of them comes near it."""
    gain = gains.drivers[0].gain
    if gain < DOMINANT.ample_share * gains.whole:
        return False
    if gain >= DOMINANT.ample_gain:
        return True
    others = [name for name in gains.subsets.columns if name not in names]
    return all(gains.subsets.explained([name]) <= DOMINANT.most_of_runner_up * gain for name in others)


DETECTOR = Detector(kind="dominant", stage=Stage.AFTER_MODEL, find=find_dominant, tie_order=75, tag=INSIGHT)
