import pytest

from covary.errors import CovaryError
from covary.messages import Cell, Message, Option, concatenated
from covary.report.privacy import redacted

QUOTING = Message("Left out {text} of {column!r}.", code="test", text=Cell("SECRET"), column="age")


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        (QUOTING, "Left out '…' of 'age'."),
        (concatenated([QUOTING, "Check it."]), "Left out '…' of 'age'. Check it."),
        (Message("{cells:listed}", code="test", cells=[Cell("SECRET"), Cell(7)]), "'…' and '…'"),
        (Message("{remedy}", code="test", remedy=Option("missing", [Cell("SECRET")])), "missing=['…']"),
        (Message("{remedy}", code="test", remedy=Option("text", "age")), "text='age'"),
    ],
)
def test_each_cell_is_blanked_and_nothing_else(note, expected):
    assert redacted(note) == expected


@pytest.mark.parametrize("note", ["Read SECRET.", f"{QUOTING}", CovaryError("SECRET").message])
def test_text_without_fields_is_withheld_whole(note):
    assert redacted(note) == "A note is withheld, as it may quote the table."
