"""Normalising, binning, selecting and replaying recipes, and the same through scikit-learn's interface."""

import pickle
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.grid import is_tiny, on_shapes
from benchmarks.harness import Race, case
from benchmarks.inputs import DOORS, SHAPES, as_numpy, as_pandas, as_polars, real_table
from covary._numeric import threads

BINS = 10
TINY = 100
EVERY = pl.all()


def positive(rows, columns):
    return np.random.default_rng(0).lognormal(3, 0.3, size=(rows, columns))


def same_values(ours, theirs):
    step = max(len(ours) // 5000, 1)
    theirs = np.asarray(theirs[::step])
    tolerance = 1e-9 if theirs.dtype == np.float64 else 1e-2  # Peers sum float32 in float32.
    assert_allclose(np.asarray(ours[::step], float), theirs, rtol=tolerance, atol=tolerance)


def nearly_same_bins(ours, theirs):
    """A value that lies on an edge may go to either side, and so may all its ties."""
    first = [as_pandas(table).iloc[:, :3].astype(float).to_numpy().T for table in (ours, theirs)]
    for own, other in zip(*first, strict=True):
        assert (np.isnan(own) == np.isnan(other)).all()
        assert np.nanmax(np.abs(own - other)) <= 1
        assert np.nanmean(np.abs(own - other)) <= BINS / len(own) + 0.01


def scaler(name, **options):
    from sklearn import preprocessing

    return getattr(preprocessing, name)(**options)


def _scipy_zscore(array, axis=0):
    from scipy import stats

    return stats.zscore(array, axis)


def _ndtri(shares):
    from scipy import special

    return special.ndtri(shares)


def _sklearn_unit(array, axis):
    from sklearn import preprocessing

    return preprocessing.normalize(array, axis=axis)


def _numpy_linear(array, center, spread):
    result = array - center
    result /= spread
    return result


def _numpy_robust(array):
    q1, median, q3 = np.quantile(array, [0.25, 0.5, 0.75], axis=0)
    return _numpy_linear(array, median, q3 - q1)


def _numpy_auto(array):
    """Only the choice between robust and z-scores, which is the one that these tables need."""
    (q1, median, q3), sd = np.quantile(array, [0.25, 0.5, 0.75], axis=0), array.std(axis=0)
    suits = sd * 1.349 < 1.5 * (q3 - q1)
    return _numpy_linear(array, np.where(suits, array.mean(axis=0), median), np.where(suits, sd, q3 - q1))


def _pandas_auto(frame):
    (q1, median, q3), sd = frame.quantile([0.25, 0.5, 0.75]).to_numpy(), frame.std(ddof=0)
    suits = sd * 1.349 < 1.5 * (q3 - q1)
    return (frame - frame.mean().where(suits, median)) / sd.where(suits, q3 - q1)


def _on_polars(expression):
    return lambda table: table.select(expression)


def _cut(frame, cut):
    return frame.apply(cut, args=[BINS], labels=False)


def _kbins(strategy):
    options = {"n_bins": BINS, "encode": "ordinal", "strategy": strategy, "subsample": None}
    return lambda array: scaler("KBinsDiscretizer", **options).fit_transform(array)


def _numpy_width(array):
    low = array.min(axis=0)
    return np.minimum(_numpy_linear(array, low + 0.0, (array.max(axis=0) - low) / BINS).astype(int), BINS - 1)


_IQR = EVERY.quantile(0.75, "linear") - EVERY.quantile(0.25, "linear")
_PERCENTILE = (EVERY.rank() - 0.5) / EVERY.count()
_MINMAX = (EVERY - EVERY.min()) / (EVERY.max() - EVERY.min())
_Z = (EVERY - EVERY.mean()) / EVERY.std(ddof=0)
_Z_SUITS = EVERY.std(ddof=0) * 1.349 < 1.5 * _IQR
_ZSCORE = {
    "Polars": _on_polars(_Z),
    "NumPy": lambda a: _numpy_linear(a, a.mean(axis=0), a.std(axis=0)),
    "scikit-learn": lambda a: scaler("StandardScaler").fit_transform(a),
    "SciPy": _scipy_zscore,
    "pandas": lambda f: (f - f.mean()) / f.std(ddof=0),
}

# How each library does each job, on a table in its own form.
PEERS = {
    "normalize zscore": _ZSCORE,
    "normalize auto": {
        "Polars": _on_polars(pl.when(_Z_SUITS).then(_Z).otherwise((EVERY - EVERY.median()) / _IQR)),
        "NumPy": _numpy_auto,
        "pandas": _pandas_auto,
    },
    "normalize minmax": {
        "Polars": _on_polars(_MINMAX),
        "scikit-learn": lambda a: scaler("MinMaxScaler").fit_transform(a),
        "pandas": lambda f: (f - (low := f.min())) / (f.max() - low),
    },
    "normalize robust": {
        "Polars": _on_polars((EVERY - EVERY.median()) / _IQR),
        "NumPy": _numpy_robust,
        "pandas": lambda f: (f - (q := f.quantile([0.25, 0.5, 0.75])).iloc[1]) / (q.iloc[2] - q.iloc[0]),
    },
    "normalize percentile": {
        "Polars": _on_polars(_PERCENTILE),
        "pandas": lambda f: (f.rank() - 0.5) / f.count(),
    },
    "normalize normal": {
        "Polars": lambda table: _ndtri(table.select(_PERCENTILE).to_numpy()),
        "pandas": lambda f: _ndtri((f.rank() - 0.5) / len(f)),
    },
    "normalize log": {"Polars": _on_polars(EVERY.log()), "NumPy": np.log, "pandas": np.log},
    "normalize unit": {
        "Polars": _on_polars(EVERY / (EVERY * EVERY).sum().sqrt()),
        "scikit-learn": partial(_sklearn_unit, axis=0),
        "pandas": lambda f: f / (f * f).sum() ** 0.5,
    },
    "normalize share": {
        "Polars": _on_polars(EVERY / EVERY.sum()),
        "NumPy": lambda a: a / a.sum(axis=0),
        "pandas": lambda f: f / f.sum(),
    },
    "normalize rows zscore": {
        "NumPy": lambda a: _numpy_linear(a, a.mean(axis=1, keepdims=True), a.std(axis=1, keepdims=True)),
        "SciPy": partial(_scipy_zscore, axis=1),
    },
    "normalize rows unit": {"scikit-learn": partial(_sklearn_unit, axis=1)},
    "discretize frequency": {
        "Polars": _on_polars(EVERY.qcut(BINS, left_closed=True, labels=[*"0123456789"]).cast(pl.String)),
        "scikit-learn": _kbins("quantile"),
        "pandas": partial(_cut, cut=pd.qcut),
    },
    "discretize width": {
        "Polars": _on_polars((_MINMAX * BINS).cast(pl.Int32).clip(0, BINS - 1)),
        "NumPy": _numpy_width,
        "scikit-learn": _kbins("uniform"),
        "pandas": partial(_cut, cut=pd.cut),
    },
}
FAR_BEHIND = ("SciPy", "pandas")  # On large tables.
FORMS = {"Polars": as_polars, "pandas": as_pandas}


def ours(job, data):
    function, *by_row, method = job.split()
    if function == "discretize":
        return partial(cv.discretize, data, BINS, strategy=method)
    return partial(cv.normalize, data, method, axis="rows" if by_row else "columns", ddof=0)


def _converting(way, form, data):
    return way(form(data))


def rivals(ways, data):
    """Each way on the same input as ours, so that a conversion is part of its time."""
    return {name: partial(_converting, way, FORMS.get(name, as_numpy), data) for name, way in ways.items()}


def agreement(job):
    return nearly_same_bins if job.startswith("discretize") else same_values


def copied(array):
    """One copy into fresh memory, on every core."""
    out = np.empty_like(array)
    parts = zip(*(np.array_split(each, threads.thread_count()) for each in (out, array)), strict=True)
    threads.in_threads(lambda pair: np.copyto(*pair), list(parts))
    return out


def headline(job, door):
    """Each peer gets the data in its own form."""
    array = positive(1_000_000, 20)
    ways = {name: way for name, way in PEERS[job].items() if name not in FAR_BEHIND}
    peers = {name: partial(way, FORMS.get(name, np.asarray)(array)) for name, way in ways.items()}
    is_light = job.split()[-1] in ("zscore", "minmax", "log", "unit", "share")
    return Race(
        ours(job, DOORS[door](array)), peers, agreement(job), partial(copied, array) if is_light else None
    )


def tiny(job, door):
    """The peers are pandas and SciPy, or else scikit-learn. The floor is a bare expression."""
    data = DOORS[door](positive(TINY, 5))
    ways = rivals(PEERS[job], data)
    peers = {name: ways[name] for name in ("pandas", "SciPy") if name in ways}
    floor = ways.get("NumPy") or ways.get("Polars")
    return Race(ours(job, data), peers or {"scikit-learn": ways["scikit-learn"]}, agreement(job), floor)


def shaped(job, data):
    if as_polars(data).null_count().sum_horizontal().item():
        left_out = ("NumPy", "scikit-learn", "SciPy")  # They would refuse missing values, or spread them.
    elif len(as_numpy(data)) > 1_000_000:
        left_out = (
            "NumPy",
            "scikit-learn",
            "SciPy",
            "pandas",
        )  # These are far behind Polars on its own table.
    else:
        left_out = FAR_BEHIND
    ways = {name: way for name, way in PEERS[job].items() if name not in left_out}
    return Race(ours(job, data), rivals(ways, data), agreement(job))


def on_real_table(job, name):
    """Text passes through, and whole numbers have missing values and ties."""
    table = real_table(name)
    columns = [column for column, dtype in table.schema.items() if dtype.is_numeric()]
    columns = [column for column in columns if table[column].n_unique() > 1]

    def theirs():
        return table.with_columns(PEERS[job]["Polars"](table.select(columns)))

    def agree(ours, theirs):
        same_values(ours.select(columns), theirs.select(columns))

    return Race(partial(ours(job, table), columns=columns), {"Polars": theirs}, agree)


def _with_near_copies(array):
    """Every fifth column becomes a noisy copy of the one before it."""
    copies = array[:, 1::5]
    copies[:] = array[:, 0::5][:, : copies.shape[1]] + copies // 8
    return array


def _survivors(correlation):
    return np.flatnonzero(~(np.triu(np.abs(correlation), 1) > 0.9).any(axis=0))


def selecting(data):
    ways = rivals(
        {
            "pandas": lambda frame: _survivors(frame.corr().to_numpy()),
            "NumPy": lambda array: _survivors(np.corrcoef(array, rowvar=False)),
        },
        data,
    )
    peer = "pandas" if is_tiny(data) or np.isnan(as_numpy(data)).any() else "NumPy"

    def same_groups(ours, theirs):
        places = [int(name.removeprefix("x")) for name in ours.kept]
        assert [place - (place % 5 == 1) for place in places] == theirs.tolist()

    return Race(
        partial(cv.select, data), {peer: ways[peer]}, same_groups, ways["NumPy"] if is_tiny(data) else None
    )


def selecting_among_text():
    """Columns of 50 levels, of which every fifth renames the one before. The peer finds only such copies."""
    from skrub import column_associations

    codes = np.random.default_rng(0).zipf(1.5, (100_000, 10)) % 50
    codes[:, 1::5] = codes[:, 0::5]
    table = pl.DataFrame(
        {f"x{at}": np.char.add(f"{at}-", each.astype(str)) for at, each in enumerate(codes.T)}
    )

    def agree(ours, theirs):
        assert len(ours.dropped) == (theirs["cramer_v"] > 0.9).sum() == 2

    return Race(partial(cv.select, table), {"skrub": partial(column_associations, table)}, agree)


def replaying(action, data):
    from covary.sklearn import Normalizer

    steps = [("zscore", {"ddof": 0})]
    recipe, fitted = cv.prepare(data, steps=steps), scaler("StandardScaler").fit(as_numpy(data))
    mine, theirs = {
        "prepare and apply": (lambda: cv.prepare(data, steps=steps).apply(data), _ZSCORE["scikit-learn"]),
        "recipe apply": (partial(recipe.apply, data), fitted.transform),
        "recipe invert": (partial(recipe.invert, data), fitted.inverse_transform),
        "sklearn Normalizer": (
            lambda: Normalizer("zscore", ddof=0).fit_transform(data),
            _ZSCORE["scikit-learn"],
        ),
    }[action]
    return Race(mine, rivals({"scikit-learn": theirs}, data), same_values)


def binning_as_estimator(data):
    from covary.sklearn import Discretizer

    peers = rivals({"scikit-learn": _kbins("quantile")}, data)
    return Race(lambda: Discretizer(BINS).fit_transform(data), peers, nearly_same_bins)


def saving():
    """A pickle is the only form in which the peer can be kept."""
    array, folder = positive(1000, 20), tempfile.TemporaryDirectory()
    recipe, fitted = cv.normalize(array, "zscore", ddof=0, recipe=True), scaler("StandardScaler").fit(array)
    path = Path(folder.name) / "saved"

    def mine():
        recipe.save(path)
        return cv.Recipe.load(path).apply(array)

    def theirs():
        path.write_bytes(pickle.dumps(fitted))
        return pickle.loads(path.read_bytes()).transform(array)

    return Race(mine, {"scikit-learn": theirs}, same_values, cleanup=[folder.cleanup])


LIBRARIES = ("NumPy", "pandas", "Polars")
HEADLINES = {
    "normalize zscore": 2,
    "normalize minmax": 2,
    "normalize percentile": 3,
    "discretize frequency": 3,
}


def all_but(*shapes):
    return [shape for shape in SHAPES if shape not in shapes]


# The doors are timed above for the sorting jobs. With heavy ties, the peers give other equal-frequency bins.
LEFT_OUT = {
    "normalize zscore": ["tiny"],
    "normalize robust": ["tiny", "column-major NumPy", "pandas", "Polars"],
    "normalize auto": all_but("wide", "Polars"),
    "normalize percentile": ["tiny", *DOORS],
    "normalize rows zscore": all_but("wide", "float32", "Polars"),
    "discretize frequency": ["tiny", "ties", *DOORS],
    "discretize width": ["tiny", "column-major NumPy", "pandas", "Polars"],
}

for job in PEERS:
    for door in LIBRARIES if job in HEADLINES else ["NumPy" if "rows" in job else "Polars"]:
        case(f"{job}, 1M rows, {door}", HEADLINES.get(job, 2), "1M × 20")(partial(headline, job, door))
    for door in LIBRARIES if job in HEADLINES else ["pandas"]:
        case(f"{job}, tiny, {door}", 1, f"100 × 5, {door}")(partial(tiny, job, door))
    on_shapes(job, partial(shaped, job), without=LEFT_OUT.get(job, SHAPES))
for job in ("normalize zscore", "normalize percentile"):
    for name in ("flights", "ames"):
        case(f"{job}, {name}", 2, f"{name}, Polars")(partial(on_real_table, job, name))

on_shapes("select", selecting, adapt=_with_near_copies)
case("select, many-level text", 2, "100k × 10, Polars")(selecting_among_text)
for action in ("prepare and apply", "recipe apply", "recipe invert", "sklearn Normalizer"):
    on_shapes(action, partial(replaying, action), without=all_but("tiny", "wide", "Polars"))
on_shapes("sklearn Discretizer", binning_as_estimator, without=all_but("tiny", "NumPy"))
case("recipe save, load and apply", 1, "1,000 × 20, NumPy")(saving)
