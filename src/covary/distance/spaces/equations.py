"""What the workings for dense and sparse records share."""

from functools import partial

from covary._display.blocks import Formula
from covary._display.equations import equation

MOST_ROWS_SHOWN = 40
DIGITS = 6

precise_equation = partial(equation, digits=DIGITS)


def cosine_equation(product: float, length_a: float, length_b: float) -> Formula:
    return precise_equation(
        "distance = 1 − a·b ÷ (|a| |b|) = 1 − # ÷ (# × #)",
        r"d = 1 - \frac{a \cdot b}{\|a\|\,\|b\|} = 1 - \frac{#}{# \times #}",
        product,
        length_a,
        length_b,
    )
