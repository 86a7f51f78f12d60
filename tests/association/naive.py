"""Slow, plain twins of the pair statistics, and tables to try them on."""

from itertools import combinations

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats


def tables_with_missing(most_rows=40):
    values = st.one_of(
        st.just(np.nan), st.integers(-3, 3).map(float), st.integers(-(10**6), 10**6).map(lambda k: k / 64)
    )
    return arrays(
        float, st.tuples(st.integers(1, most_rows), st.integers(2, 4)), elements=values, fill=st.nothing()
    )


def pearson(x, y):
    x, y = x - x.mean(), y - y.mean()
    return x @ y / np.sqrt((x @ x) * (y @ y))


def spearman(x, y):
    return pearson(stats.rankdata(x), stats.rankdata(y))


def kendall(x, y):
    signs = np.array(
        [(np.sign(x[i] - x[j]), np.sign(y[i] - y[j])) for i, j in combinations(range(len(x)), 2)]
    )
    return signs.prod(axis=1).sum() / np.sqrt(np.abs(signs).sum(axis=0).prod())


def matrix(table, method):
    """Each pair on its own rows; NaN where either column is constant on them."""
    width = table.shape[1]
    result = np.full((width, width), np.nan)
    for i, j in np.ndindex(width, width):
        x, y = table[~np.isnan(table[:, i] + table[:, j])][:, [i, j]].T
        if len(set(x)) > 1 and len(set(y)) > 1:
            result[i, j] = {"pearson": pearson, "spearman": spearman, "kendall": kendall}[method](x, y)
    return result
