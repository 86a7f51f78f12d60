import pytest

from covary._display.blocks import Grid
from covary._display.encoding import encodable
from covary._display.text import as_text


@pytest.mark.parametrize(
    ("text", "encoding", "expected"),
    [
        ("−0.01 × √n ≥ χ²", "utf-8", "−0.01 × √n ≥ χ²"),
        ("−0.01 × √n ≥ χ²", None, "−0.01 × √n ≥ χ²"),
        ("−0.01 × √n ≥ χ²", "cp1252", "-0.01 × sqrt n >= chi²"),
        ("−0.01 × √n ≥ χ²", "ascii", "-0.01 * sqrt n >= chi^2"),
        ("(XᵀX)⁻¹", "cp1252", "(X'X)^-1"),
        ("Łódź", "cp1252", "\\u0141ód\\u017a"),
        ("Łódź", "cp1250", "Łódź"),
    ],
)
def test_only_what_the_encoding_lacks_is_spelled_out(text, encoding, expected):
    assert encodable(text, encoding) == expected


def test_columns_still_line_up():
    lines = as_text([Grid(["x − x̄", "ȳ"], [[1, 2]])], "cp1252").splitlines()
    assert lines == ["x - xbar  ybar", "--------  ----", "       1     2"]
