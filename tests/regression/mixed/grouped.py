"""Tables of rows in groups, and slow, plain twins of the mixed fits."""

from types import SimpleNamespace

import numpy as np
import polars as pl
from scipy import optimize, special, stats

FEATURES = ["x", "treated", "site"]


def grouped_table(n_groups=12, size=8, seed=0):
    """Groups of unequal size, with a target for each family."""
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(n_groups), rng.integers(size // 2, 2 * size, n_groups))
    rng.shuffle(group)
    x = rng.normal(2, 1, len(group))
    years = rng.uniform(1, 5, len(group))
    signal = 0.4 * x + 0.3 * (group % 2) + rng.normal(0, 0.8, n_groups)[group] - 1
    return pl.DataFrame(
        {
            "group": [f"g{code:03}" for code in group],
            "region": group // 3,
            "x": x,
            "treated": 1.0 * (group % 2),
            "site": np.resize(["a", "b", "a", "c"], len(group)),
            "linear": signal + rng.normal(0, 0.6, n_groups)[group] * x + rng.normal(size=len(group)),
            "logistic": 1 * (rng.logistic(size=len(group)) < 2 * signal),
            "years": years,
            "poisson": rng.poisson(years * np.exp(signal)),
            "count": rng.integers(1, 4, len(group)),
        }
    )


TABLE = grouped_table()


def matrices(table):
    """X for FEATURES, and groups × rows of who is in which."""
    dummies = [table["site"] == site for site in "bc"]
    x = np.column_stack([np.ones(len(table)), table["x"], table["treated"], *dummies])
    groups = table["group"].to_numpy()
    return x, 1.0 * (np.unique(groups)[:, None] == groups)


def covariance_of(model):
    sds = np.array(list(model.group_sd.values()))
    return np.nan_to_num(model.group_correlation) * np.outer(sds, sds)


def dense_gls(table, covariance, sigma, weights=None):
    """Everything from the n × n covariance. A 2 × 2 `covariance` has a slope for x."""
    x, members = matrices(table)
    y = table["linear"].to_numpy()
    z = x[:, : len(covariance)]
    v = (z @ covariance @ z.T) * (members.T @ members)
    v += sigma**2 * np.diag(np.ones(len(y)) if weights is None else 1 / weights)

    inverse = np.linalg.inv(v)
    vcov = np.linalg.inv(x.T @ inverse @ x)
    estimate = vcov @ x.T @ inverse @ y
    residual = y - x @ estimate
    ml = np.linalg.slogdet(v)[1] + residual @ inverse @ residual + len(y) * np.log(2 * np.pi)
    return SimpleNamespace(
        estimate=estimate,
        vcov=vcov,
        ml=ml,
        reml=ml - np.linalg.slogdet(vcov)[1],
        effects=covariance @ (z.T * (inverse @ residual)) @ members.T,
        scores=x * (inverse @ residual)[:, None],
    )


def at_parameters(table, parameters, weights=None):
    """They are a Cholesky factor's entries, and then sigma."""
    size = 1 if len(parameters) == 2 else 2
    factor = np.zeros((size, size))
    factor[np.tril_indices(size)] = parameters[:-1]
    return dense_gls(table, factor @ factor.T, parameters[-1], weights)


def dense_fit(table, has_slope, weights=None, criterion="reml"):
    def deviance(parameters):
        return getattr(at_parameters(table, parameters, weights), criterion)

    found = optimize.minimize(deviance, [1.0, 0.0, 1.0, 1.0] if has_slope else [1.0, 1.0], jac="3-point")
    return found.x, at_parameters(table, found.x, weights)


def group_log_likelihoods(table, family, parameters):
    """On a fine grid. The parameters are the coefficients, and then the sd."""
    x, members = matrices(table)
    y = table[family].to_numpy()[:, None]
    grid, spacing = np.linspace(-7, 7, 351, retstep=True)
    linear = (x @ parameters[:-1])[:, None] + parameters[-1] * grid
    if family == "logistic":
        rows = y * linear - np.logaddexp(0, linear)
    else:
        linear += np.log(table["years"].to_numpy())[:, None]
        rows = y * linear - np.exp(linear) - special.gammaln(y + 1)
    return special.logsumexp(members @ rows + stats.norm.logpdf(grid), axis=1) + np.log(spacing)


def jacobian(function, at, step=1e-4):
    """By central differences, with the parameters on the first axis."""
    changes = [function(at + move) - function(at - move) for move in step * np.eye(len(at))]
    return np.array(changes) / (2 * step)


def hessian(function, at):
    return jacobian(lambda point: jacobian(function, point), at)


def codes(model):
    return [note.code for note in model.notes]
