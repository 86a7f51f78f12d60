import bz2
import gzip
import io
import json
import lzma
import sys
import zipfile
from datetime import date, datetime, time

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import covary as cv
from covary import CovaryError
from covary._io import limits
from covary._io.read import read_table

TABLE = {"name": ["Ann", "Bo"], "x": [1.125, None], "day": [date(2024, 1, 31), date(2024, 2, 1)]}
FRAME = pl.DataFrame(TABLE)
CSV = FRAME.write_csv().encode()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def written(method):
    buffer = io.BytesIO()
    getattr(FRAME, method)(buffer)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return buffer.getvalue()


def open_document():
    def cell(value):
        kind = "float" if isinstance(value, float) else "date" if isinstance(value, date) else "string"
        attribute = {"float": "value", "date": "date-value", "string": "string-value"}[kind]
        typed = f'office:value-type="{kind}" office:{attribute}="{value}"' if value else ""
        return f"<table:table-cell {typed}/>"

    rows = [FRAME.columns, *FRAME.rows()]
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<table:table table:name="a">{body}</table:table>',
        }
    )


BINARY = {
    "gzip": gzip.compress(CSV),
    "bz2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zip": zipped({"data/t.csv": CSV, "__MACOSX/._t.csv": b"\0", "README.txt": "About"}),
    "parquet": written("write_parquet"),
    "arrow": written("write_ipc"),
    "xlsx": workbook(data=[FRAME.columns, *FRAME.rows()]),
    "ods": open_document(),
    "json": written("write_json"),
}
OTHERS = {
    "arrow stream": written("write_ipc_stream"),
    "zipped xlsx": zipped({"book.xlsx": BINARY["xlsx"]}),
    "json lines": written("write_ndjson"),
    "json columns": json.dumps(TABLE, default=str),
    "json by index": json.dumps(
        {name: dict(enumerate(values)) for name, values in TABLE.items()}, default=str
    ),
    "json split": json.dumps({"columns": FRAME.columns, "data": FRAME.rows()}, default=str),
    "json wrapped": json.dumps({"count": 2, "results": FRAME.to_dicts()}, default=str),
    "json rows": json.dumps([FRAME.columns, *FRAME.rows()], default=str),
}


@pytest.mark.parametrize("name", [*BINARY, *OTHERS])
def test_the_format_is_told_from_the_content(read, name):
    assert read({**BINARY, **OTHERS}[name])[0] == TABLE


@pytest.mark.parametrize("name", BINARY)
def test_a_truncated_file_says_so(read, name):
    with pytest.raises(CovaryError, match="truncated"):
        read(BINARY[name][: len(BINARY[name]) * 2 // 3])


@pytest.mark.parametrize("content", [CSV, BINARY["gzip"], BINARY["parquet"]], ids=["csv", "gzip", "parquet"])
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert read_table("-")[0].equals(FRAME)


@pytest.mark.parametrize(
    "content", [CSV, BINARY["parquet"], BINARY["arrow"]], ids=["csv", "parquet", "arrow"]
)
def test_a_name_is_not_a_pattern(saved, content):
    saved("other\n1\n", "d1.csv")
    assert read_table(saved(content, "d[1].csv"))[0].equals(FRAME)


def test_a_bad_path_is_explained(saved, tmp_path):
    saved(CSV, "sales.csv")
    with pytest.raises(CovaryError, match=r"Did you mean 'sales\.csv'"):
        read_table(tmp_path / "sale.csv")
    with pytest.raises(CovaryError, match="folder"):
        read_table(tmp_path)


def test_a_zip_of_several_files_needs_a_choice(read):
    content = zipped({"a.csv": "p\n1\n", "b.csv": CSV})
    with pytest.raises(CovaryError, match="sheet="):
        read(content)
    assert read(content, sheet="b.csv")[0] == TABLE


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"a.csv": content})])
def test_a_file_that_unpacks_past_the_limit_is_refused(read, monkeypatch, pack):
    monkeypatch.setattr(limits, "FREELY_UNPACKED", 1_000_000)
    with pytest.raises(CovaryError, match="unpacks to more than 1 MB"):
        read(pack(b"0,0\n" * 1_000_000))


def test_spreadsheet_cells_keep_their_values(read):
    table = {
        "tiny": [1.5e-12, 0.1234567890123456],
        "huge": [1.5e20, 2.0],
        "code": ["007", "010"],
        "long": ["12345678901234567", "12345678901234569"],
        "flag": [True, False],
        "level": ["NA", "None"],
        "moment": [datetime(2024, 1, 31), datetime(2024, 1, 31, 10, 30)],
        "clock": [time(10, 30), time(23, 5)],
    }
    columns, _ = read(workbook(data=[list(table), *zip(*table.values(), strict=True)]))
    assert columns == {**table, "long": [12345678901234567, 12345678901234569]}


def test_spreadsheet_markers_are_named(read):
    columns, log = read(workbook(data=[["Title"], [], ["a", "b"], [1, "n/a"], [2, 5], [3, "..."]]))
    assert columns == {"a": [1, 2, 3], "b": [None, 5, None]}
    assert [(missing.value, missing.lines) for missing in log.missing_values] == [("n/a", [4]), ("...", [6])]


def test_sheets_are_chosen_by_size_name_or_number(read):
    content = workbook(
        cover=[["Annual report"]], data=[["a", "b"], *[[n, 1] for n in range(9)]], more=[["c"], [7]]
    )
    _, log = read(content)
    assert log.sheet == "data"
    assert "'more'" in log.losses()[0]
    assert read(content, sheet="more")[0] == read(content, sheet=3)[0] == {"c": [7]}
    with pytest.raises(CovaryError, match="Did you mean 'data'"):
        read(content, sheet="dta")


def test_a_sheet_with_one_far_cell_is_refused_before_it_is_loaded(read):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    with pytest.raises(CovaryError, match="would need"):
        read(buffer.getvalue())


def test_json_records_may_nest_and_differ(read):
    table, _ = read('{"a": 1, "b": {"c": "x"}}\n{"a": 2.5, "d": [1, 2]}\n')
    assert table == {"a": [1, 2.5], "b.c": ["x", None], "d": [None, "[1, 2]"]}


def test_spreadsheet_errors_are_named(read):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        sheet.write_column("B2", ["a", 1, 2, 3])
        sheet.write_column("C2", ["b", 4, 5])
        sheet.write_formula("C5", "=1/0", None, "#DIV/0!")
    table, log = read(buffer.getvalue())
    assert table == {"a": [1, 2, 3], "b": [4, 5, None]}
    assert [(missing.column, missing.value, missing.lines) for missing in log.missing_values] == [
        ("b", "#DIV/0!", [5])
    ]


@pytest.mark.parametrize("decimal", [None, ","])
def test_true_numbers_in_a_sheet_ignore_the_decimal_comma_of_its_text(read, decimal):
    table, _ = read(workbook(data=[["a", "b"], [1.125, "0,5"], [2.375, "1,5"]]), decimal=decimal)
    assert table == {"a": [1.125, 2.375], "b": [0.5, 1.5]}


def test_missing_applies_to_parquet(read):
    assert read(BINARY["parquet"], missing=["Bo", 1.125])[0] == {
        **TABLE,
        "name": ["Ann", None],
        "x": [None, None],
    }


def test_no_json_value_is_lost_to_a_clash_of_names(read):
    assert read('[{"a": {"b": 1}, "a.b": 2}]')[0] == {"a.b": [1], "a.b_2": [2]}
    table, _ = read('{"columns": ["a", "a"], "data": [[1, 2], [3, 4, 5]]}')
    assert table == {"a": [1, 3], "a_2": [2, 4], "column_3": [None, 5]}


def test_json_values_that_polars_cannot_hold_are_kept(read):
    table, _ = read(
        '[{"a": 12345678901234567890123, "b": "x\\ud800", "c": NaN, "d": {"e": 1}}, {"c": 0.5, "d": 7}]'
    )
    assert table == {
        "a": ["12345678901234567890123", None],
        "b": ["x?", None],
        "c": [None, 0.5],
        "d.e": [1, None],
        "d": [None, 7],
    }


def _sizes():
    size = pd.Categorical(["M", "L", "S", "M"], ["S", "unused", "M", "L"], ordered=True)
    return pd.DataFrame({"size": size, "ward": pd.Categorical(list("bacb")), "x": [2, 3, 1, 2]})


@pytest.mark.parametrize("writer", ["to_parquet", "to_feather"])
@pytest.mark.parametrize("open_path", [str, cv.scan])
def test_ordered_categories_keep_their_order(tmp_path, writer, open_path):
    getattr(_sizes(), writer)(path := tmp_path / "sizes")
    assert cv.read(path).schema["size"] == pl.Enum(["S", "unused", "M", "L"])
    assert [cv.profile(open_path(path))[name].kind for name in ("size", "ward")] == ["ordinal", "nominal"]
    assert cv.correlate(open_path(path), method="spearman")["size", "x"].r == pytest.approx(1)


def test_an_order_that_cannot_be_read_without_pyarrow_is_warned_of(tmp_path, monkeypatch):
    _sizes().to_parquet(path := tmp_path / "sizes")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.warns(cv.CovaryWarning, match="only PyArrow"):
        assert cv.read(path)["size"].to_list() == ["M", "L", "S", "M"]


@pytest.mark.parametrize(
    "call", [cv.read, cv.Recipe.load, cv.Model.load, lambda path: cv.prepare(TABLE).save(path)]
)
def test_what_is_no_path_is_refused(call):
    with pytest.raises(CovaryError, match="named by its path"):
        call(None)


def test_a_sheet_of_values_comes_before_a_list_of_words(read):
    words = [["Dimension", "Label"], *[["Country", f"Land {n}"] for n in range(30)]]
    data = [["Country", "GDP"], *[[f"Land {n}", n + 0.5] for n in range(30)]]
    assert read(workbook(structure=words, data=data))[1].sheet == "data"
