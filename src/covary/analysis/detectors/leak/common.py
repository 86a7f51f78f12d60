"""What every leak declares and advises, however it was found."""

from collections.abc import Callable, Iterable, Sequence

from covary._data.column import Column
from covary.analysis.detector import Context, Detector, Stage
from covary.analysis.finding import WARNING, Finding, Flag
from covary.analysis.wording import agreeing
from covary.report.picture import Picture


def leak_detector(find: Callable[[Context], Iterable[Finding]], *, tie_order: float) -> Detector:
    return Detector(
        kind="leak", stage=Stage.BEFORE_MODEL, find=find, gives=(Flag.LEAK,), tie_order=tie_order, tag=WARNING
    )


def leak_finding(
    names: Sequence[str], target: Column, *, text: str, value: float, importance: float, picture: Picture
) -> Finding:
    """A finding that keeps the named columns out of the model."""
    subject = agreeing(names, f"{names[0]} is", "these are")
    return Finding(
        kind="leak",
        columns=[*names, target.name],
        text=text,
        action=f"Ask whether {subject} known before {target.name} is. "
        f"The model leaves {agreeing(names, 'it', 'them')} out as a possible leak.",
        value=value,
        importance=importance,
        picture=picture,
        _flags={Flag.LEAK: names},
    )
