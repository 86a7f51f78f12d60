"""Random tables, saved in random dialects by the standard library's writer, come back as they were."""

import csv
import io
from datetime import date

from hypothesis import given, settings
from hypothesis import strategies as st

WORDS = [
    "Zürich",
    "São Paulo",
    "Montréal",
    "None",
    "NA",
    "a, b",
    "c; d",
    'the "old" mill',
    "two\nlines",
    "O'Neil",
]
KINDS = {
    # The first value of each column settles what the rest may leave open.
    "real": (1234.5, st.integers(-(10**9), 10**9).map(lambda n: n / 1000)),
    "whole": (7, st.integers(-(10**12), 10**12)),
    "day": (date(2024, 1, 31), st.dates(date(1900, 1, 1), date(2100, 1, 1))),
    "flag": (True, st.booleans()),
    "word": ("Montréal", st.sampled_from(WORDS)),
    "code": ("007", st.integers(0, 999).map("{:03}".format)),
}
DIALECTS = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "end": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "marks": st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), (" ", ","), ("'", ".")]),
        "negative": st.sampled_from(["-{}", "({})"]),
        "day": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]),
        "flags": st.sampled_from([("no", "yes"), ("FALSE", "TRUE"), ("No", "YES")]),
        "missing": st.sampled_from(["", "NA", "n/a", "?", "-", "#N/A"]),
        "title": st.sampled_from([[], [["A title"]], [["A title"], []], [["Exported", "today"], []]]),
        "footer": st.sampled_from([[], [[]], [["Source: a survey"]], [[], ["Provisional figures"]]]),
        "trailing": st.sampled_from([[], [""]]),
    }
)


@st.composite
def tables(draw):
    kinds = draw(
        st.permutations(["real", *draw(st.lists(st.sampled_from(list(KINDS)), min_size=2, max_size=5))])
    )
    height = draw(st.integers(3, 25))
    table = {}
    for index, kind in enumerate(kinds):
        first, values = KINDS[kind]
        values = st.none() | values if index else values
        table[f"{kind} {'abcdef'[index]}"] = [
            first,
            *draw(st.lists(values, min_size=height, max_size=height)),
        ]
    return table


def spelled(value, name, dialect):
    if value is None:
        return "" if name.startswith(("word", "code")) else dialect["missing"]
    if isinstance(value, bool):
        return dialect["flags"][value]
    if isinstance(value, int | float):
        digits = f"{abs(value):,}".translate(dict(zip(b",.", dialect["marks"], strict=True)))
        return dialect["negative"].format(digits) if value < 0 else digits
    return value.strftime(dialect["day"]) if isinstance(value, date) else value


def saved_as(table, dialect):
    rows = zip(*([spelled(value, name, dialect) for value in table[name]] for name in table), strict=True)
    lines = []
    for row in [
        *dialect["title"],
        *([*row, *dialect["trailing"]] for row in [table, *rows]),
        *dialect["footer"],
    ]:
        text = io.StringIO()
        csv.writer(text, delimiter=dialect["separator"], quoting=dialect["quoting"]).writerow(row)
        lines.append(text.getvalue().removesuffix("\r\n") + dialect["end"])
    return "".join(lines).encode(dialect["encoding"])


@settings(max_examples=150)
@given(tables(), DIALECTS)
def test_any_table_in_any_dialect_comes_back(read, table, dialect):
    encoding = "cp1252" if dialect["encoding"] == "cp1252" else None  # A word or two cannot settle it.
    expected = dict(table)
    if dialect["flags"][0].lower() == "no":
        for name in [name for name in table if name.startswith("flag")]:
            expected[name] = [None if flag is None else dialect["flags"][flag] for flag in table[name]]
    assert read(saved_as(table, dialect), encoding=encoding)[0] == expected
