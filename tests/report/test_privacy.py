import polars as pl
import pytest

from covary._engine.opening import open_source
from covary.errors import CovaryError
from covary.messages import Cell, Message, Option, concatenated
from covary.report.picture import Picture
from covary.report.privacy import Privacy, redacted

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


def privacy_of(**columns):
    source = open_source(pl.DataFrame(columns))
    return Privacy.of(source, source.describe(source.names))


@pytest.mark.parametrize(
    ("name", "values", "is_key"),
    [
        ("who", [f"p{index}@example.org" for index in range(2)], True),
        ("x", [f"078-05-11{index:02}" for index in range(10)], True),
        ("x", [f"+44 20 7946 09{index:02}" for index in range(10)], True),
        ("ssn", range(78_051_120, 78_051_130), True),
        ("PatientID", range(1, 5), True),
        ("claimant_id", list("abcd"), True),
        ("customer", list("abcdefghij"), True),
        ("last_name", ["Ito", "Roy", "Ali"], True),
        ("store_id", range(10), False),
        ("customer", ["new", "returning", "trade"], False),
        ("email", ["yes", "no"], False),
        ("phone", range(6), False),
        ("child_no", range(1, 5), False),
        ("paid", range(10), False),
        ("month", [f"2024-01-{day:02}" for day in range(1, 11)], False),
    ],
)
def test_a_personal_key_is_one_however_often_it_repeats(name, values, is_key):
    assert privacy_of(**{name: list(values) * 40}).is_key(name) == is_key


def test_a_level_of_under_five_rows_is_blanked_in_cells_plain_text_and_pictures():
    privacy = privacy_of(cause=["flu"] * 20 + ["cold"] * 5 + ["kuru"] * 4)
    marked = Message("{a} and {b}", code="test", a=Cell("cold"), b=Cell("kuru"))
    assert privacy.text(marked) == "'cold' and '…'"
    assert privacy.text("cause = kuru, not cold") == "cause = …, not cold"
    picture = Picture("bars", "rows", ["flu", "kuru", "cause = kuru"], [20, 4, 4])
    assert privacy.picture(picture, ["cause"]) == Picture("bars", "rows", ["flu"], [20])


def test_a_numbered_key_is_blanked_however_it_is_rounded():
    privacy = privacy_of(patient_id=list(range(1, 41)) * 9, ssn=list(range(778_051_120, 778_051_129)) * 40)
    assert privacy.text("ssn peaks at 778,000,000, in 12,000 rows.") == "ssn peaks at …, in 12,000 rows."
    assert privacy.text("It is 3.5 where patient_id is 17, in 40 groups.") == (
        "It is 3.5 where patient_id is …, in 40 groups."
    )
