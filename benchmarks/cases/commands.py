"""Each command as a whole warm process, beside a short script that gives its main numbers.

The scripts read with Polars, which starts sooner than pandas, and print nothing else. For `associate` and
`select` no library has the same method, so they do less. `analyze` is raced in report.py.
"""

import functools
import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.harness import Race, case, python
from benchmarks.inputs import real_table

COLUMNS = ["visits", "chronic", "age", "school", "income"]
USED, FEATURES = f"-c {','.join(COLUMNS)}", f"-f {','.join(COLUMNS[1:])}"
START = f"""
import json, os, sys, polars as pl
os.chdir(sys.argv[1]); table = pl.read_csv("care.csv"); names = {COLUMNS}; x = table[names]; c = pl.col(names)
"""
PAIRS = "[[{} for b in x] for a in x]"

# Each is the command's line, the part of its JSON to check, and the script, which leaves that in `answer`.
PRINTING = {
    "inspect": ("", lambda result: result["rows"], "answer = len(table); table.schema"),
    "profile": (
        "",
        lambda result: [result["profiles"][name]["skewness"] for name in COLUMNS],
        "table.describe(); table.select(pl.all().n_unique()); numbers = pl.selectors.numeric();"
        "table.select(numbers.kurtosis(bias=False));"
        "answer = table.select(numbers.skew(bias=False))[names].row(0)",
    ),
    "outliers": (
        USED,
        lambda result: result["counts"],
        "low, high = c.quantile(0.25, 'linear'), c.quantile(0.75, 'linear'); reach = 1.5 * (high - low);"
        "answer = x.select((~c.is_between(low - reach, high + reach)).sum()).row(0)",
    ),
    "correlate": (
        USED,
        lambda result: result["matrix"],
        f"from scipy.stats import pearsonr; tests = {PAIRS.format('pearsonr(a, b)')};"
        "answer = [[(test.statistic, test.confidence_interval())[0] for test in row] for row in tests]",
    ),
    "associate": (
        USED,
        lambda result: result["spearman"],
        "from scipy.stats import spearmanr; x.corr(); answer = spearmanr(x).statistic.tolist()",
    ),
    "information": (
        "-c health,region,gender,married --base 2.718281828459045",
        lambda result: result["matrix"],
        "from sklearn.metrics import mutual_info_score; x = table['health', 'region', 'gender', 'married'];"
        f"answer = {PAIRS.format('mutual_info_score(a, b)')}",
    ),
    "rank": (
        f"{USED} -t hospital --by spearman",
        lambda result: result["scores"],
        "from scipy.stats import spearmanr;"
        "answer = sorted((spearmanr(a, table['hospital'])[0] for a in x), key=abs, reverse=True)",
    ),
    "autocorrelate": (
        "-c visits --max-lag 30",
        lambda result: result["acf"],
        "from statsmodels.tsa.stattools import acf, pacf; y = x['visits'].to_numpy(); pacf(y, 30, 'ldb');"
        "answer = acf(y, nlags=30).tolist()",
    ),
    "regress": (
        f"-t visits {FEATURES}",
        lambda result: result["se"],
        "from statsmodels.regression.linear_model import OLS; from statsmodels.tools import add_constant;"
        "answer = OLS(x['visits'].to_numpy(), add_constant(x[names[1:]].to_numpy())).fit().bse.tolist()",
    ),
    "score": (
        "--actual visits --predicted age",
        lambda result: [result["mse"], result["mae"], result["r2"]],
        "from sklearn.metrics import mean_squared_error, mean_absolute_error, r2_score;"
        "answer = [f(x['visits'], x['age']) for f in (mean_squared_error, mean_absolute_error, r2_score)]",
    ),
    "select": (
        f"{USED} --max-correlation 0.26",
        lambda result: len(result["dropped"]),
        "import numpy as np; answer = int((np.triu(abs(x.corr().to_numpy()), 1) > 0.26).any(0).sum())",
    ),
    "covariance": (
        USED,
        lambda result: result["matrix"],
        "import numpy as np; answer = np.cov(x.to_numpy().T).tolist()",
    ),
    "pca": (
        USED,
        lambda result: result["explained"],
        "from sklearn.decomposition import PCA;"
        "answer = PCA().fit(x.select(c / c.std())).explained_variance_ratio_.tolist()",
    ),
    "canonical": (
        "--left visits,age --right income,school",
        lambda result: result["correlations"],
        "from statsmodels.multivariate.cancorr import CanCorr;"
        "fit = CanCorr(x['visits', 'age'].to_numpy(), x['income', 'school'].to_numpy()); fit.corr_test();"
        "answer = fit.cancorr.tolist()",
    ),
    "conditioning": (
        f"{USED} --gram",
        lambda result: result["condition"],
        "import numpy as np; m = x.to_numpy(); np.linalg.inv(m.T @ m); answer = np.linalg.cond(m.T @ m)",
    ),
    "nearest": (
        f"{USED} --metric manhattan",
        lambda result: result["distances"],
        "from scipy.spatial import KDTree; answer = KDTree(x).query(x, 6, p=1)[0][:, 1:].tolist()",
    ),
    "distances": (
        f"{USED} --metric euclidean --other few.csv",
        lambda result: result["matrix"],
        "from scipy.spatial.distance import cdist; answer = cdist(x, pl.read_csv('few.csv')[names]).tolist()",
    ),
}

# Each is the command's line, and the expression that the script adds to the table before it writes it.
ZSCORES = "(c - c.mean()) / c.std()"
WRITING = {
    "normalize": (f"care.csv {USED} --method zscore", ZSCORES),
    "discretize": (f"care.csv {USED} --bins 2,7.5", "c.cut([2, 7.5], left_closed=True).to_physical()"),
    "prepare": ("care.csv --steps zscore --exclude nvisits,ovisits,novisits,emergency,hospital", ZSCORES),
    "apply": (
        "recipe.json care.csv",
        "[(pl.col(n) - mean) / sd for n, (mean, sd) in saved['scales'].items()]",
    ),
    "predict": (
        "model.json care.csv",
        "pl.sum_horizontal(saved['b'][0], *(b * pl.col(n) for n, b in zip(names[1:], saved['b'][1:])))"
        ".alias('predicted')",
    ),
}


@functools.cache
def _folder():
    """The table of health care use, with what the commands and the scripts load beside it."""
    folder, table = tempfile.TemporaryDirectory(), real_table("nmes")
    for name, rows in {"care": table, "few": table.head(20)}.items():
        rows.write_csv(Path(folder.name, f"{name}.csv"))
    cv.normalize(table, "zscore", columns=COLUMNS, recipe=True).save(Path(folder.name, "recipe.json"))
    (model := cv.regress(table, "visits", COLUMNS[1:])).save(Path(folder.name, "model.json"))
    saved = {"b": model.estimate.tolist(), "scales": {n: (table[n].mean(), table[n].std()) for n in COLUMNS}}
    Path(folder.name, "saved.json").write_text(json.dumps(saved))
    return folder


def _covary(line):
    words = [
        Path(_folder().name, word) if word.endswith((".csv", ".json")) else word for word in line.split()
    ]
    return python("-m", "covary", *words)


def _race(ours, script, agree):
    return Race(ours, {"script": lambda: python("-c", script, _folder().name)}, agree, in_process=False)


def _printing(name, options, part, script):
    def agree(ours, theirs):
        assert_allclose(part(json.loads(ours)), json.loads(theirs), rtol=1e-8, atol=1e-12)

    line = f"{name} care.csv {options} --json"
    return _race(lambda: _covary(line), f"{START}{script}\nprint(json.dumps(answer))", agree)


def _writing(name, arguments, expression):
    def agree(*_):
        ours, theirs = (pl.read_csv(Path(_folder().name, f"{side}.csv")) for side in ("ours", "theirs"))
        assert_allclose(
            *(np.asarray(side.select(pl.selectors.numeric())) for side in (ours, theirs)), atol=1e-9
        )

    script = f"{START}saved = json.load(open('saved.json'))\n"
    script += f"table.with_columns({expression}).write_csv('theirs.csv')"
    return _race(lambda: _covary(f"{name} {arguments} -o ours.csv"), script, agree)


for build, commands in ((_printing, PRINTING), (_writing, WRITING)):
    for name, parts in commands.items():
        case(f"command, {name}", 1, "health care use, 4,406 × 19 CSV")(functools.partial(build, name, *parts))


@case("command, similarity", 1, "two vectors")
def similarity():
    script = "from scipy.spatial.distance import cosine; print(1 - cosine([1, 3, 2], [5, 4, 3]))"

    def agree(ours, theirs):
        assert_allclose(json.loads(ours)["similarity"], float(theirs))

    return _race(lambda: _covary("similarity 1,3,2 5,4,3 --vectors --metric cosine --json"), script, agree)


def _start(arguments, expected):
    def agree(ours, _):
        assert expected in ours

    peers = {"import pandas": lambda: python("-c", "import pandas")}
    return Race(lambda: python(*arguments), peers, agree, floor=lambda: python("-c", ""), in_process=False)


case("command, import covary", 2, "a new process")(
    lambda: _start(["-c", "import covary; print(covary.__version__)"], cv.__version__)
)
case("command, --help", 2, "a new process")(lambda: _start(["-m", "covary", "--help"], "analyze"))
