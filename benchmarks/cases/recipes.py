"""Normalising, binning, selecting and replaying recipes. Each peer gets the table in its own form."""

from functools import partial

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

import covary as cv
from benchmarks.harness import Race, case
from benchmarks.inputs import as_pandas, as_polars, normal

BINS = 10
SHAPE = "1M × 20, Polars"
EVERY = pl.all()
IQR = EVERY.quantile(0.75, "linear") - EVERY.quantile(0.25, "linear")

# Each method's target, and how Polars does it. NumPy, pandas, SciPy and scikit-learn are slower.
SCALES = {
    "zscore": (2, (EVERY - EVERY.mean()) / EVERY.std()),
    "minmax": (2, (EVERY - EVERY.min()) / (EVERY.max() - EVERY.min())),
    "robust": (2, (EVERY - EVERY.median()) / IQR),
    "percentile": (3, (EVERY.rank() - 0.5) / EVERY.count()),
}


def _table():
    return as_polars(np.random.default_rng(0).lognormal(3, 0.3, size=(1_000_000, 20)))


def _same_values(ours, theirs):
    assert_allclose(ours[::200], theirs[::200], rtol=1e-9, atol=1e-9)


def _normalize(method, expression):
    table = _table()
    return Race(
        partial(cv.normalize, table, method), {"Polars": partial(table.select, expression)}, _same_values
    )


for method, (target, expression) in SCALES.items():
    case(f"normalize {method}", target, SHAPE)(partial(_normalize, method, expression))


@case("discretize", 3, SHAPE)
def discretize():
    table = _table()
    deciles = EVERY.qcut(BINS, left_closed=True, labels=[*"0123456789"]).cast(pl.String)

    def agree(ours, theirs):
        """A value that lies on an edge may go to either side."""
        assert (ours["x0"] != theirs["x0"].cast(pl.Int32)).sum() <= BINS

    return Race(partial(cv.discretize, table, BINS), {"Polars": partial(table.select, deciles)}, agree)


@case("apply a recipe", 2, SHAPE)
def apply():
    from sklearn.preprocessing import StandardScaler

    table = _table()
    array = table.to_numpy()
    recipe = cv.normalize(table, "zscore", ddof=0, recipe=True)
    peers = {"scikit-learn": partial(StandardScaler().fit(array).transform, array)}
    return Race(partial(recipe.apply, table), peers, _same_values)


@case("encode", 2, "500k × 10 numbers with missing values and 3 categories, pandas")
def encode():
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import OneHotEncoder

    from covary.sklearn import Encoder

    numbers = as_pandas(normal(500_000, 10, missing_share=0.05))
    levels = np.array(list("abcdefgh"))[np.random.default_rng(0).integers(8, size=(3, len(numbers)))]
    texts = {f"text{index}": values for index, values in enumerate(levels)}
    table = numbers.assign(**texts)
    peer = make_column_transformer(
        (SimpleImputer(strategy="median", add_indicator=True), list(numbers)),
        (OneHotEncoder(sparse_output=False), list(texts)),
    )
    peers = {"scikit-learn": partial(peer.fit_transform, table)}
    return Race(lambda: Encoder().fit_transform(table).to_numpy(), peers, _same_values)


@case("select", 2, "1M × 20, a fifth of them near copies")
def select():
    array = normal(1_000_000, 20)
    array[:, 1::5] = array[:, 0::5] + array[:, 1::5] / 8

    def by_numpy():
        is_close = np.triu(np.abs(np.corrcoef(array, rowvar=False)), 1) > 0.9
        return np.flatnonzero(~is_close.any(axis=0))

    def agree(ours, theirs):
        """Either of two near copies may stay."""
        indices = [int(name.removeprefix("x")) for name in ours.kept]
        assert [index - (index % 5 == 1) for index in indices] == theirs.tolist()

    return Race(partial(cv.select, array), {"NumPy": by_numpy}, agree)
