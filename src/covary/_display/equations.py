"""Put the user's numbers into a line of mathematics, both as plain text and typeset."""

import re

from covary._display.blocks import Formula, number

_SYMBOLS = str.maketrans({"−": "-", "÷": r"\div ", "×": r"\times ", "Σ": r"\sum ", "…": r"\ldots "})
_SPELLINGS = (
    (r"(?<=\d),(?=\d{3})", "{,}"),  # A bare comma would be followed by a space.
    (r"(\d)e\+?(-?)0*(\d+)", r"\1{\\cdot}10^{\2\3}"),
    (r"\binf\b", r"\\infty "),
    (r"\bNaN\b", r"\\mathrm{NaN}"),
)


def equation(text: str, latex: str, *values: float | str, digits: int = 7) -> Formula:
    """Each # in both forms takes the next value. A value that is text is a number already formatted."""
    for value in values:
        shown = value if isinstance(value, str) else number(value, digits)
        text = text.replace("#", shown, 1)
        latex = latex.replace("#", typeset(shown), 1)
    return Formula(text, latex)


def typeset(text: str) -> str:
    """Numbers and the signs between them, as LaTeX."""
    for pattern, spelling in _SPELLINGS:
        text = re.sub(pattern, spelling, text)
    return text.translate(_SYMBOLS)
