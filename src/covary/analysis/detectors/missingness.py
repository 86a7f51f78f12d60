"""`missingness`: columns that are missing together, or more often where another column has some values."""

from collections.abc import Iterator

from covary._data.column import names_of
from covary._display.blocks import percent
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import WARNING, Finding
from covary.analysis.pictures import share_bars
from covary.analysis.searches.missing_patterns import MissingPattern, find_missing_patterns
from covary.analysis.study import Study
from covary.analysis.thresholds.table import MISSINGNESS
from covary.analysis.wording import agreeing, joined
from covary.messages import Message, Option


def find_missingness(context: Context) -> Iterator[Finding]:
    """A pattern that gives the target away is told as a leak, and takes one of this kind's turns."""
    study = context.study
    patterns = context.shared(find_missing_patterns)
    findings = [
        _predicted_finding(study, pattern) if pattern.splits else _together_finding(study, pattern)
        for pattern in patterns
        if not pattern.reveals(study.target)
    ]
    n_leaks = len(patterns) - len(findings)
    findings.sort(key=lambda finding: -finding.importance)
    yield from findings[: max(MISSINGNESS.most_findings - n_leaks, 0)]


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


def _predicted_finding(study: Study, pattern: MissingPattern) -> Finding:
    names = names_of(pattern.columns)
    causes = [split.column.name for split in pattern.splits]
    text = pattern.contrast(study)
    if other_causes := causes[1:]:
        text += f"; it is also missing more often with {joined(other_causes)}"
    if companions := names[1:]:
        text += f"; {joined(companions, most=3)} {agreeing(companions, 'is', 'are')} missing with it"

    has_target = study.target in pattern.columns
    if has_target:
        action = "The rows that are left are not a random sample, so results hold for them only."
    else:
        action = Message(
            "Dropping those rows would tilt the sample. Use {remedy}, "
            "or fill the missing values if they mean 'none'.",
            code="use_option",
            remedy=Option("missing", "impute", of="regress"),
        )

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
    kind="missingness", stage=Stage.BEFORE_MODEL, find=find_missingness, tie_order=40, tag=WARNING
)
