"""Normalising, binning, selecting and replaying recipes."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.harness import Race, case

SIZES = {"": (1_000_000, 20), ", tiny": (100, 5)}
LIBRARIES = {"NumPy": np.asarray, "pandas": pd.DataFrame, "Polars": pl.DataFrame}
BINS = 10


def positive(rows, columns):
    return np.random.default_rng(0).lognormal(3, 0.3, size=(rows, columns))


def same_values(ours, theirs):
    step = max(len(ours) // 5000, 1)
    assert_allclose(np.asarray(ours[::step]), np.asarray(theirs[::step]), rtol=1e-9, atol=1e-9)


def nearly_same_bins(ours, theirs):
    """A value that lies on a quantile may go to either side."""
    difference = np.abs(np.asarray(ours) - np.asarray(theirs))
    assert difference.max() <= 1
    assert np.count_nonzero(difference) <= BINS * ours.shape[1]


def column_peers(method, array):
    from scipy import special, stats
    from sklearn import preprocessing

    frame, table, every, n = pd.DataFrame(array), pl.DataFrame(array), pl.all(), len(array)
    iqr = every.quantile(0.75, "linear") - every.quantile(0.25, "linear")
    percentiles = partial(table.select, (every.rank() - 0.5) / n)
    peers = {
        "zscore": {
            "Polars": lambda: table.select((every - every.mean()) / every.std(ddof=0)),
            "scikit-learn": lambda: preprocessing.StandardScaler().fit_transform(array),
            "SciPy": lambda: stats.zscore(array),
            "pandas": lambda: (frame - frame.mean()) / frame.std(ddof=0),
        },
        "minmax": {
            "Polars": lambda: table.select((every - every.min()) / (every.max() - every.min())),
            "scikit-learn": lambda: preprocessing.MinMaxScaler().fit_transform(array),
            "pandas": lambda: (frame - frame.min()) / (frame.max() - frame.min()),
        },
        "robust": {
            "Polars": lambda: table.select((every - every.median()) / iqr),
            "scikit-learn": lambda: preprocessing.RobustScaler().fit_transform(array),
        },
        "percentile": {"Polars": percentiles, "pandas": lambda: (frame.rank() - 0.5) / n},
        "normal": {"Polars, SciPy": lambda: special.ndtri(percentiles().to_numpy())},
        "log": {"Polars": lambda: table.select(every.log()), "NumPy": lambda: np.log(array)},
        "unit": {
            "Polars": lambda: table.select(every / (every * every).sum().sqrt()),
            "scikit-learn": lambda: preprocessing.normalize(array, axis=0),
        },
        "share": {
            "Polars": lambda: table.select(every / every.sum()),
            "NumPy": lambda: array / array.sum(axis=0),
        },
    }
    return peers[method]


def normalizing(method, library, shape):
    array = positive(*shape)
    data = LIBRARIES[library](array)
    floor = (
        array.copy if method in ("zscore", "minmax", "log", "unit", "share") and len(array) > 100 else None
    )
    return Race(lambda: cv.normalize(data, method, ddof=0), column_peers(method, array), same_values, floor)


def by_row(method, shape):
    from scipy import stats
    from sklearn import preprocessing

    array = positive(*shape)
    peers = {
        "zscore": {"SciPy": lambda: stats.zscore(array, axis=1)},
        "unit": {"scikit-learn": lambda: preprocessing.normalize(array)},
    }
    return Race(lambda: cv.normalize(array, method, axis="rows", ddof=0), peers[method], same_values)


def binning(strategy, library, shape):
    from sklearn.preprocessing import KBinsDiscretizer

    array = positive(*shape)
    data, frame = LIBRARIES[library](array), pd.DataFrame(array)
    name, cut = ("quantile", pd.qcut) if strategy == "frequency" else ("uniform", pd.cut)
    theirs = KBinsDiscretizer(BINS, encode="ordinal", strategy=name, subsample=None)
    peers = {
        "scikit-learn": lambda: theirs.fit_transform(array),
        "pandas": lambda: frame.apply(cut, args=[BINS], labels=False),
    }
    return Race(lambda: cv.discretize(data, BINS, strategy=strategy), peers, nearly_same_bins)


def preparing(shape):
    from sklearn.preprocessing import StandardScaler

    array = positive(*shape)
    steps = [("zscore", {"ddof": 0})]
    peers = {"scikit-learn": lambda: StandardScaler().fit(array).transform(array)}
    return Race(lambda: cv.prepare(array, steps=steps).apply(array), peers, same_values)


def applying(shape):
    from sklearn.preprocessing import StandardScaler

    array = positive(*shape)
    recipe, scaler = cv.normalize(array, "zscore", ddof=0, recipe=True), StandardScaler().fit(array)
    return Race(lambda: recipe.apply(array), {"scikit-learn": lambda: scaler.transform(array)}, same_values)


def selecting(library, shape):
    """Every fifth column is a noisy copy of the one before it."""
    array = np.random.default_rng(0).normal(size=shape)
    array[:, 1::5] = array[:, 0::5] + 0.1 * array[:, 1::5]
    data, frame = LIBRARIES[library](array), pd.DataFrame(array)

    def survivors(correlation):
        return np.flatnonzero(~(np.triu(np.abs(correlation), 1) > 0.9).any(axis=0))

    def same_groups(ours, theirs):
        places = [int(name.removeprefix("x").removeprefix("column_")) for name in ours.kept]
        assert [place - (place % 5 == 1) for place in places] == theirs.tolist()

    peers = {"pandas": lambda: survivors(frame.corr().to_numpy())}
    if len(array) > 100:
        peers["NumPy"] = lambda: survivors(np.corrcoef(array, rowvar=False))
    return Race(lambda: cv.select(data), peers, same_groups)


for suffix, size in SIZES.items():

    def register(name, target, build, shape=size, suffix=suffix):
        case(name + suffix, 1 if suffix else target, f"{shape[0]:,} × {shape[1]}")(partial(build, shape))

    for library in LIBRARIES:
        for method, target in {"zscore": 2, "minmax": 2, "percentile": 3}.items():
            register(f"normalize {method}, {library}", target, partial(normalizing, method, library))
        register(f"discretize frequency, {library}", 3, partial(binning, "frequency", library))
        register(f"select, {library}", 2, partial(selecting, library), size if suffix else (500_000, 100))
    for method in ("robust", "normal", "log", "unit", "share"):
        register(f"normalize {method}, Polars", 2, partial(normalizing, method, "Polars"))
    for method in ("zscore", "unit"):
        register(f"normalize rows {method}, NumPy", 2, partial(by_row, method))
    register("discretize width, NumPy", 2, partial(binning, "width", "NumPy"))
    register("prepare and apply, NumPy", 2, preparing)
    register("recipe apply, NumPy", 2, applying)
