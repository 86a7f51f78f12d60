"""Text for an output whose encoding, such as cp1252, lacks the signs of mathematics."""

import codecs

SPELL_OUT = "covary.spell_out"
"""The name of a codec error handler that spells our signs in ASCII, and escapes any other character."""

_SIGNS = {
    "−": "-",
    "–": "-",
    "—": "--",
    "×": "*",
    "·": "*",
    "÷": "/",
    "±": "+/-",
    "≈": "~",
    "≤": "<=",
    "≥": ">=",
    "→": "->",
    "…": "...",
    "‖": "||",
    "′": "'",
    "½": "(1/2)",
    "⁻¹": "^-1",
    "⁻": "^-",
    "¹": "^1",
    "²": "^2",
    "³": "^3",
    "ᵀ": "'",
    "₂": "2",
    "\N{COMBINING MACRON}": "bar",
}
_WORDS = {
    "√": "sqrt",
    "∞": "inf",
    "Σ": "sum",
    "Π": "product",
    "ȳ": "ybar",
    "ŷ": "yhat",
    "Λ": "Lambda",
    "Φ": "Phi",
    "α": "alpha",
    "β": "beta",
    "η": "eta",
    "κ": "kappa",
    "λ": "lambda",
    "μ": "mu",
    "ρ": "rho",
    "σ": "sigma",
    "τ": "tau",
    "χ": "chi",
}


def encodable(text: str, encoding: str | None) -> str:
    """The text, with whatever the encoding lacks spelled out. None stands for an output that takes all."""
    if encoding is None or text.isascii():
        return text
    return text.encode(encoding, SPELL_OUT).decode(encoding)


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    """The replacement for the first character that failed, and the index at which to go on."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    text = error.object
    for sign, spelling in _SIGNS.items():
        if text.startswith(sign, error.start):
            return spelling, error.start + len(sign)

    character = text[error.start]
    stop = error.start + 1
    if character not in _WORDS:
        return character.encode("ascii", "backslashreplace").decode(), stop
    following = text[stop : stop + 1]
    would_run_on = following.isalpha() or following.isdecimal()
    return _WORDS[character] + (" " if would_run_on else ""), stop


codecs.register_error(SPELL_OUT, _spell_out)
