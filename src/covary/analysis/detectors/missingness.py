"""`missingness`: columns that are missing together, or more often where another column has some values."""

from collections.abc import Iterator

from covary._data.column import Column, names_of
from covary._display.blocks import percent
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import WARNING, Finding, Flag
from covary.analysis.pictures import share_bars
from covary.analysis.searches.missing_advice import missing_value_advice
from covary.analysis.searches.missing_patterns import MissingPattern, find_missing_patterns
from covary.analysis.study import Study
from covary.analysis.thresholds.table import MISSINGNESS
from covary.analysis.wording import agreeing, joined


def find_missingness(context: Context) -> Iterator[Finding]:
    """A pattern that gives the target away is told as a leak, and takes one of this kind's turns."""
    study = context.study
    patterns = context.shared(find_missing_patterns)
    n_leaks = sum(pattern.reveals(study.target) for pattern in patterns)
    findings = [
        _predicted_finding(context, pattern) if pattern.splits else _together_finding(study, pattern)
        for pattern in patterns
        if not pattern.reveals(study.target) and not _is_told(context, pattern)
    ]
    if study.target and not any(study.target in pattern.columns for pattern in patterns):
        findings += _target_findings(study, study.target)
    findings.sort(key=lambda finding: -finding.importance)
    yield from findings[: max(MISSINGNESS.most_findings - n_leaks, 0)]


def _is_told(context: Context, pattern: MissingPattern) -> bool:
    """By `leak`, or by `row_loss` if there is no more to say than that they are missing."""
    if context.study.target in pattern.columns:
        return False
    is_leak = pattern.columns[0].name in context.flagged(Flag.LEAK)
    return is_leak or (_costs_rows(context, pattern) and not pattern.splits)


def _costs_rows(context: Context, pattern: MissingPattern) -> bool:
    name = pattern.columns[0].name
    return any(finding.kind == "row_loss" and name in finding.columns for finding in context.findings)


def _target_findings(study: Study, target: Column) -> Iterator[Finding]:
    share = 1 - study.coverage(target)
    if share >= MISSINGNESS.least_of_target:
        yield Finding(
            kind="missingness",
            columns=[target.name],
            text=f"{target.name} is missing in {percent(share).text} of the rows. No column shows why.",
            action="The results hold for the other rows. Ask whether its value decides if it is kept.",
            value=share,
            importance=MISSINGNESS.together_importance(has_target=True),
            picture=share_bars("missing values", {target.name: share}),
        )


def _together_finding(study: Study, pattern: MissingPattern) -> Finding:
    shares = {column.name: 1 - study.coverage(column) for column in pattern.columns}
    names = list(shares)
    share = shares[names[0]]
    return Finding(
        kind="missingness",
        columns=names,
        text=f"{joined(names, most=3)} are missing together, in {percent(share).text} of the rows.",
        action="Find out what those rows share. "
        "If a missing value means 'none', fill it with a level or a 0.",
        value=share,
        importance=MISSINGNESS.together_importance(has_target=study.target in pattern.columns),
        picture=share_bars("missing values", shares),
    )


def _predicted_finding(context: Context, pattern: MissingPattern) -> Finding:
    study = context.study
    names = names_of(pattern.columns)
    causes = [split.column.name for split in pattern.splits]
    text = pattern.contrast(study)
    if pattern.splits[0].phi >= MISSINGNESS.whole_phi:
        causes = causes[:1]
    if other_causes := causes[1:]:
        text += f"; it is also missing more often with {joined(other_causes)}"
    if companions := names[1:]:
        text += f"; {joined(companions, most=3)} {agreeing(companions, 'is', 'are')} missing with it"

    has_target = study.target in pattern.columns
    if has_target:
        action = "The rows that are left are not a random sample, so results hold for them only."
    elif _costs_rows(context, pattern):  # `row_loss` says what the model does.
        action = "Dropping those rows would tilt the sample."
    else:
        action = missing_value_advice(context, names)

    share = 1 - study.coverage(pattern.columns[0])
    evenness = 4 * share * (1 - share)
    return Finding(
        kind="missingness",
        columns=[*names, *causes],
        text=f"{text}.",
        action=action,
        value=pattern.splits[0].rate_inside,
        importance=MISSINGNESS.importance(evenness, has_target=has_target),
        picture=pattern.picture(study),
    )


DETECTOR = Detector(
    kind="missingness",
    stage=Stage.AFTER_MODEL,
    find=find_missingness,
    needs=(Flag.LEAK, "row_loss"),
    tie_order=40,
    tag=WARNING,
)
