"""The reader's notes and errors keep their cells and options as fields, however they are nested."""

import zipfile

import pytest

import covary as cv
from covary._io.discovery import scan_files
from covary._io.options import ReadOptions
from covary.messages import Call, Cell, Message, Option, worded

ROWS = "".join(f"r{row},{row}.5\n" for row in range(60))
TABLE = "name,x\n" + ROWS


def marked(message):
    """The message with its cells withheld, and its options and calls as a command would spell them."""

    def spell(field):
        match field:
            case Cell():
                return "<cell>"
            case Option():
                return f"--{field.keyword}"
            case Call():
                return field.command

    return worded(message, spell)


def scanned_notes(location):
    return scan_files(location, ReadOptions()).notes


@pytest.mark.parametrize(
    ("content", "private"),
    [
        pytest.param("For SECRET's eyes\n\n" + TABLE, "SECRET", id="title"),
        pytest.param(TABLE + "\nSECRET\n", "SECRET", id="footer"),
        pytest.param(TABLE + "Total,1800\n", "1800", id="total"),
        pytest.param(TABLE + "Total (SECRET),1\n", "SECRET", id="kept total"),
        pytest.param(TABLE + "a,SECRET\n" + ROWS, "SECRET", id="word"),
        pytest.param(TABLE + "".join(f"a,SECRET{c}\n" for c in "abcde") + ROWS, "SECRET", id="many words"),
        pytest.param(TABLE + "a,SECRET\n" * 50 + "b,1\n", "SECRET", id="kept as text"),
        pytest.param("name,x\n" + "SECRET,1\n" * 3 + "SECRET ,2\n", "SECRET", id="merge"),
        pytest.param('name,x\na,"7,654"\nb,3\n', "654", id="thousands"),
        pytest.param("x,name,y\n1,a,2\n3,b,4\n5,SECRET", "SECRET", id="truncated"),
    ],
)
@pytest.mark.parametrize("copies", [1, 2])
def test_all_that_a_note_quotes_from_the_file_can_be_withheld(saved, content, private, copies):
    notes = scanned_notes([saved(content, f"{copy}.csv") for copy in range(copies)])
    assert all(isinstance(note, Message) for note in notes)
    assert private in " ".join(notes)
    assert private not in " ".join(map(marked, notes))


def test_the_names_of_other_files_in_a_folder_can_be_withheld(saved, tmp_path):
    saved(TABLE)
    saved("", "SECRET.txt")
    assert marked(scanned_notes(tmp_path)[1]).startswith("Left out <cell>: a folder")


def test_settings_and_column_names_are_not_withheld(read):
    _, log = read("name;x\na;1,5 kg\nb;n/a\nc;2,5 kg\n")
    assert list(map(marked, log.notes())) == [
        "Read with separator semicolon, decimal comma.",
        "Read 'n/a' as missing in 'x' (1 cell, from line 3).",
        "Read 'x' as numbers, without 'kg'.",
    ]


def test_a_loss_keeps_its_code_and_option_behind_the_name_of_its_file(saved):
    paths = [saved(TABLE, "a.csv"), saved(TABLE + "a,oops\n" + ROWS, "b.csv")]
    (loss,) = scan_files(paths, ReadOptions()).losses
    assert loss.code == "words_read_as_missing"
    assert marked(loss) == (
        f"{paths[1]}: Column 'x' has missing values in place of <cell> (line 62). "
        "To keep the column as text, set --text."
    )


@pytest.mark.parametrize(
    ("content", "code", "remedy"),
    [
        ("a;b\n1.250;x\n3;y\n", "ambiguous_decimal", "--decimal or --decimal"),
        ("a,b\n01/02/2024,x\n", "ambiguous_day_order", "--day_first or --day_first"),
        (TABLE + "a,1,2\n" + ROWS, "too_many_cells", "--separator or --header"),
        (bytes(500), "binary_file", "--encoding"),
    ],
    ids=["decimal", "day", "cells", "binary"],
)
def test_an_error_keeps_its_code_and_options_behind_the_name_of_its_file(read, content, code, remedy):
    with pytest.raises(cv.CovaryError, match=r"^Cannot read '.*table\.csv'\. ") as caught:
        read(content)
    assert caught.value.code == code
    assert marked(caught.value.message).endswith(f"{remedy}.")


def test_an_error_inside_a_zip_is_not_taken_for_damage_and_keeps_its_fields(tmp_path):
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.csv", TABLE)
        archive.writestr("b.csv", TABLE)
    with pytest.raises(cv.CovaryError) as caught:
        cv.read(tmp_path / "two.zip")
    assert caught.value.fields["files"] == ["a.csv", "b.csv"]
    assert marked(caught.value.message).endswith("Choose one with --sheet.")
