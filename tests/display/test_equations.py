import math

import pytest

from covary._display.equations import equation


@pytest.mark.parametrize(
    ("value", "text", "latex"),
    [
        (1234567.0, "1,234,567", "1{,}234{,}567"),
        (-2.5e-07, "-2.5e-07", r"-2.5{\cdot}10^{-7}"),
        (1e20, "1e+20", r"1{\cdot}10^{20}"),
        (math.inf, "inf", r"\infty "),
        ("−3 ÷ 4", "−3 ÷ 4", r"-3 \div  4"),
    ],
)
def test_a_number_is_typeset_as_mathematics(value, text, latex):
    line = equation("x = #", r"\chi = #", value)
    assert (line.text, line.latex) == (f"x = {text}", rf"\chi = {latex}")
