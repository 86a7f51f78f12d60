import ast
import math
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

import covary
from covary._display.equations import equation
from covary._display.markup import as_html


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


def test_every_formula_in_the_source_becomes_mathml_with_no_command_left():
    calls = [
        node
        for path in Path(covary.__file__).parent.rglob("*.py")
        if re.search(r"\b(Formula|equation)\(", source := path.read_text(encoding="utf-8"))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("Formula", "equation")
    ]
    literals = [
        call.args[1].value for call in calls if call.args[1:] and isinstance(call.args[1], ast.Constant)
    ]
    assert len(literals) > 40
    for latex in literals:
        formula = equation("", latex, *[-12345.678, 1.5e-9] * 10)
        assert "\\" not in "".join(ElementTree.fromstring(as_html([formula])).itertext()), latex
