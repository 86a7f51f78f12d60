"""A seeded table with a target for each kind of outcome, and the keywords that fit each."""

import numpy as np
from scipy.special import expit

from tests.regression.model_tables import clinic

GRADES = ["poor", "fair", "good", "great"]
MODES = ["bike", "bus", "car", "walk"]
FEATURES = ["age", "dose", "site"]
OUTCOMES = {
    "negbin": {"target": "visits", "family": "negbin", "exposure": "years"},
    "binomial": {"target": "cured", "trials": "treated"},
    "ordinal": {"target": "grade", "family": "ordinal", "kinds": {"grade": GRADES}},
    "multinomial": {"target": "mode", "reference": {"mode": "bus"}},
}


def outcomes(rows=400, seed=0):
    rng = np.random.default_rng(seed + 1)
    table = clinic(rows, seed).drop(columns=["linear", "logistic", "poisson"])
    signal = (0.04 * (table.age - 50) - 0.2 * table.dose + 0.6 * (table.site == "west")).to_numpy()
    treated = rng.integers(1, 12, rows)
    utilities = np.outer(signal, [1, 0, -1, 0.5]) + rng.gumbel(size=(rows, len(MODES)))
    return table.assign(
        visits=rng.poisson(table.years * np.exp(signal + 1) * rng.gamma(2, 1 / 2, rows)),
        treated=treated,
        cured=rng.binomial(treated, expit(signal)),
        grade=np.array(GRADES)[np.digitize(signal + rng.logistic(size=rows), [-1.2, 0, 1])],
        mode=np.array(MODES)[utilities.argmax(axis=1)],
    )


TABLE = outcomes()


def note_codes(model):
    return [note.code for note in model.notes]
