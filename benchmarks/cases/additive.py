"""The additive model, with its pairs and its held-out score, against one fit of gradient boosting."""

from functools import partial

import numpy as np
import polars as pl

import covary as cv
from benchmarks.harness import Race, case

_ROWS = 200_000
_COLUMNS = 20
_NEW_ROWS = 20_000
_MOST_BEHIND = 0.005


def _table(rows, seed, has_classes):
    """Ten curves, two pairs and six columns of noise."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(_COLUMNS, rows))
    curves = np.sin(2 * x[0]) + x[1] ** 2 / 2 + np.abs(x[2]) + np.linspace(0.1, 0.7, 7) @ np.tanh(x[7:14])
    signal = curves + x[3] * x[4] + np.tanh(x[5]) * (x[6] > 0)
    y = signal + rng.logistic(size=rows) > 1 if has_classes else signal + rng.normal(size=rows)
    return np.ascontiguousarray(x.T), y


def _race(has_classes):
    import lightgbm
    from sklearn import ensemble, metrics

    x, y = _table(_ROWS, 0, has_classes)
    new_x, new_y = _table(_NEW_ROWS, 1, has_classes)
    names = [f"x{index}" for index in range(_COLUMNS)]
    frame = pl.DataFrame(x, schema=names).with_columns(y=y)
    if has_classes:
        peers = [lightgbm.LGBMClassifier(verbose=-1), ensemble.HistGradientBoostingClassifier()]
    else:
        peers = [lightgbm.LGBMRegressor(verbose=-1), ensemble.HistGradientBoostingRegressor()]

    def agree(ours, theirs):
        """The models differ, so ours must predict new rows as well as theirs does."""
        measure = metrics.roc_auc_score if has_classes else metrics.r2_score
        their_values = theirs.predict_proba(new_x)[:, 1] if has_classes else theirs.predict(new_x)
        our_values = ours.predict(pl.DataFrame(new_x, schema=names))
        assert measure(new_y, our_values) > measure(new_y, their_values) - _MOST_BEHIND

    fits = (partial(peer.fit, x, y) for peer in peers)
    return Race(
        partial(cv.additive, frame, "y"), dict(zip(["LightGBM", "scikit-learn"], fits, strict=True)), agree
    )


@case("additive", 2, "200k × 20, with pairs and the score")
def additive():
    return _race(has_classes=False)


@case("additive, two classes", 2, "200k × 20, with pairs and the score")
def additive_classes():
    return _race(has_classes=True)
