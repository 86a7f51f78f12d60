"""`interaction`: pairs in the additive model that add enough to change what is said of either column."""

from collections.abc import Iterator

from covary._display.blocks import percent
from covary.analysis.calls import call, row_roles
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import INSIGHT, Finding
from covary.analysis.model.gains import TargetGains
from covary.analysis.pictures import share_bars
from covary.analysis.study import Study
from covary.analysis.thresholds.target import INTERACTION
from covary.analysis.wording import joined
from covary.messages import Call, Message, concatenated


def find_interaction(context: Context) -> Iterator[Finding]:
    """One finding: the strongest pair in full, and the others by name."""
    study = context.study
    gains = context.fit.gains
    if gains is None or study.target is None or study.structure.event:  # Its residuals bend with the hazard.
        return
    if not (gains.drivers or gains.beats_guessing):  # A pair that stands alone must show on held-out rows.
        return
    interactions = gains.additive.interactions
    pairs = [pair for pair in interactions if _matters(study, gains, pair)][: INTERACTION.most_told]
    if not pairs:
        return

    first, *others = pairs
    share = interactions[first].importance
    size = f"That is {percent(share).text} of the fit."
    also = f"Also: {joined([' × '.join(pair) for pair in others])}." if others else ""
    names = [_column_of(study, name) for pair in pairs for name in pair]
    yield Finding(
        kind="interaction",
        columns=list(dict.fromkeys([*names[:2], study.target.name, *names[2:]])),
        text=concatenated([interactions[first].text, size, also]),
        action=Message(
            "One slope or difference hides this. See the two together: {call}.",
            code="see_pair",
            call=_additive_call(context, names[:2]),
        ),
        value=share,
        importance=INTERACTION.importance(share),
        picture=share_bars(
            "share of the fit", {" × ".join(pair): interactions[pair].importance for pair in pairs}
        ),
    )


def _matters(study: Study, gains: TargetGains, pair: tuple[str, str]) -> bool:
    """Two series that drift can be bent to fit any third, and two near copies make only a curve."""
    first, second = (study.described[_column_of(study, name)] for name in pair)
    time = study.structure.time
    has_driver = any(driver.column in (first.name, second.name) for driver in gains.drivers)
    if time and study.target and study.target.name in time.drifting and not has_driver:
        return False
    if first is not second and study.best_correlation(first, second) >= INTERACTION.near_copy:
        return False
    share = gains.additive.interactions[pair].importance
    gain = share * gains.whole
    assert study.target is not None
    design_effect = min(study.design_effect(column, study.target) for column in (first, second))
    is_real = gains.chi2(gain, gains.whole) / design_effect >= INTERACTION.least_chi2
    return is_real and share >= INTERACTION.least_share and gain >= INTERACTION.least_gain


def _column_of(study: Study, feature: str) -> str:
    """A date's cycles are named as in 'day (weekday)'."""
    return feature if feature in study.described else feature.rpartition(" (")[0]


def _additive_call(context: Context, pair: list[str]) -> Call:
    study = context.study
    assert study.target is not None
    features = list(dict.fromkeys([*pair, *context.fit.drivers[: INTERACTION.most_told]]))
    roles = row_roles(study) | {"absorb": None}
    return call(study, "additive", features, target=study.target.name, features=features, **roles)


DETECTOR = Detector(
    kind="interaction", stage=Stage.AFTER_MODEL, find=find_interaction, tie_order=105, tag=INSIGHT
)
