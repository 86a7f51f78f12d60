"""`no_signal`: nothing predicts the target better than its mean."""

from collections.abc import Iterator

from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import INSIGHT, Finding, Flag, Tag
from covary.analysis.pictures import value_bars
from covary.analysis.thresholds.target import NO_SIGNAL
from covary.analysis.wording import decimals
from covary.messages import counted


def find_no_signal(context: Context) -> Iterator[Finding]:
    """No driver, no real link, no pair and no held-out score. Groups that differ and a drift are signal."""
    study = context.study
    structure = study.structure
    fit = context.fit
    if study.target is None or fit.gains is None or fit.drivers:
        return
    if any(finding.kind in ("interaction", "trend") for finding in context.findings):
        return
    if structure.groups and structure.groups.icc >= NO_SIGNAL.most_icc:
        return
    linked = [column for column in study.real_drivers if column in fit.features]
    if any(study.relevance(column) >= NO_SIGNAL.most_strength for column in linked):
        return

    if fit.gains.beats_guessing:
        return

    score = fit.gains.additive.held_out
    chance = fit.gains.guessing_score
    other = " other" if context.flagged(Flag.LEAK) else ""
    is_small = len(fit.rows or ()) < NO_SIGNAL.few_rows
    yield Finding(
        kind="no_signal",
        columns=[study.target.name],
        text=f"No{other} column predicts {study.target.name} better than chance: "
        f"on {counted(score.n, 'held-out row')} the additive model has {score.measure} = "
        f"{decimals(score.value)}, where guessing has {chance:g}.",
        action="With so few rows only a strong link would show. Gather more."
        if is_small
        else "Read nothing into the model's coefficients. Look for other columns.",
        value=score.value,
        importance=NO_SIGNAL.importance(),
        picture=value_bars(score.measure, {"the model": score.value, "guessing": chance}),
    )


DETECTOR = Detector(
    kind="no_signal",
    stage=Stage.AFTER_MODEL,
    find=find_no_signal,
    needs=(Flag.LEAK, "interaction", "trend"),
    tie_order=78,
    tag=Tag(INSIGHT.tone, on_column=False),
)
