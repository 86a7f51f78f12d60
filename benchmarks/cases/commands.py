"""Each command as a whole warm process, beside a short script that gives its main numbers.

The scripts read with Polars, which starts sooner than pandas, and print nothing else.
`analyze` is raced in report.py.
"""

import functools
import json
import tempfile
from pathlib import Path

import polars as pl
from numpy.testing import assert_allclose

from benchmarks.harness import Race, case, python
from benchmarks.inputs import real_table

SHAPE = "health care use, 4,406 × 19 CSV"
COLUMNS = ["visits", "chronic", "age", "school", "income"]
USED, FEATURES = f"-c {','.join(COLUMNS)}", f"-f {','.join(COLUMNS[1:])}"
START = f"""
import json, os, sys, polars as pl
os.chdir(sys.argv[1]); table = pl.read_csv("care.csv"); names = {COLUMNS}; x = table[names]; c = pl.col(names)
"""

# Each is the command's line, the part of its JSON to check, and the script, which leaves that in `answer`.
PRINTING = {
    "profile": (
        "",
        lambda result: [result["profiles"][name]["skewness"] for name in COLUMNS],
        "table.describe(); table.select(pl.all().n_unique()); numbers = pl.selectors.numeric();"
        "table.select(numbers.kurtosis(bias=False));"
        "answer = table.select(numbers.skew(bias=False))[names].row(0)",
    ),
    "regress": (
        f"-t visits {FEATURES}",
        lambda result: result["se"],
        "from statsmodels.regression.linear_model import OLS; from statsmodels.tools import add_constant;"
        "answer = OLS(x['visits'].to_numpy(), add_constant(x[names[1:]].to_numpy())).fit().bse.tolist()",
    ),
}


@functools.cache
def _folder():
    folder = tempfile.TemporaryDirectory()
    real_table("nmes").write_csv(Path(folder.name, "care.csv"))
    return folder


def _covary(line):
    words = [Path(_folder().name, word) if word.endswith(".csv") else word for word in line.split()]
    return python("-m", "covary", *words)


def _race(ours, script, agree):
    return Race(ours, {"script": lambda: python("-c", script, _folder().name)}, agree, in_process=False)


def _printing(name, options, part, script):
    def agree(ours, theirs):
        assert_allclose(part(json.loads(ours)), json.loads(theirs), rtol=1e-8, atol=1e-12)

    line = f"{name} care.csv {options} --json"
    return _race(lambda: _covary(line), f"{START}{script}\nprint(json.dumps(answer))", agree)


for name, parts in PRINTING.items():
    case(f"command, {name}", 1, SHAPE)(functools.partial(_printing, name, *parts))


@case("command, normalize", 1, SHAPE)
def normalize():
    def agree(*_):
        ours, theirs = (pl.read_csv(Path(_folder().name, f"{side}.csv")) for side in ("ours", "theirs"))
        assert_allclose(ours.select(COLUMNS), theirs.select(COLUMNS), atol=1e-9)

    script = f"{START}table.with_columns((c - c.mean()) / c.std()).write_csv('theirs.csv')"
    return _race(lambda: _covary(f"normalize care.csv {USED} --method zscore -o ours.csv"), script, agree)
