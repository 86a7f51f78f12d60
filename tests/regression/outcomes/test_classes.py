"""Ordinal and multinomial models, against likelihoods that are written out and differenced."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit, logit, softmax
from statsmodels.tools.numdiff import approx_fprime, approx_hess

import covary as cv
from tests.regression.model_tables import dummies
from tests.regression.outcomes.outcome_tables import FEATURES, GRADES, MODES, OUTCOMES, TABLE, note_codes

each_family = pytest.mark.parametrize("family", ["ordinal", "multinomial"])
SMALL = TABLE.assign(age=(TABLE.age - 50) / 10)


def fit(family, table=SMALL, features=FEATURES, **options):
    return cv.regress(table, features=features, **OUTCOMES[family] | options)


def parameters_of(model):
    return model.estimate if model.thresholds is None else np.append(model.estimate, model.thresholds)


def probabilities(model, table, parameters):
    if model.family == "ordinal":
        slopes, thresholds = np.split(parameters, [len(model.terms)])
        below = expit(thresholds - (dummies(table, model.terms) @ slopes)[:, None])
        return np.diff(below, prepend=0, append=1)

    owners, terms = zip(*(term.split(": ") for term in model.terms), strict=True)
    return softmax((dummies(table, terms) * parameters) @ np.equal.outer(owners, model.classes), axis=1)


def row_likelihoods(model, table):
    own = [model.classes.index(level) for level in table[model.target]]
    return lambda parameters: np.log(probabilities(model, table, parameters)[np.arange(len(table)), own])


def derivatives(model, table=SMALL):
    """The rows' scores, and the inverse of the information."""
    by_row = row_likelihoods(model, table)
    at = parameters_of(model)
    hessian = approx_hess(at, lambda parameters: by_row(parameters).sum(), epsilon=1e-3)
    return approx_fprime(at, by_row, centered=True), np.linalg.inv(-hessian)


def errors_of(model):
    return model.se if model.thresholds is None else np.append(model.se, model.threshold_se)


@each_family
def test_the_estimates_and_every_kind_of_error(family):
    model = fit(family)
    scores, bread = derivatives(model)
    n, k = scores.shape
    assert_allclose(bread @ scores.sum(axis=0), 0, atol=1e-7)
    assert_allclose(errors_of(model) ** 2, bread.diagonal(), rtol=1e-4)
    assert_allclose(model.aic, 2 * k - 2 * row_likelihoods(model, SMALL)(parameters_of(model)).sum())

    robust = n / (n - k) * bread @ scores.T @ scores @ bread
    assert_allclose(errors_of(fit(family, se="hc1")) ** 2, robust.diagonal(), rtol=1e-4)
    assert_allclose(errors_of(fit(family, se="hc3")) ** 2, robust.diagonal(), rtol=0.1)

    sums = pd.DataFrame(scores).groupby(SMALL.team).sum().to_numpy()
    clustered = 40 / 39 * (n - 1) / (n - k) * bread @ sums.T @ sums @ bread
    assert_allclose(errors_of(fit(family, cluster="team", se="hc1")) ** 2, clustered.diagonal(), rtol=1e-4)


@each_family
def test_the_jackknife_is_near_refitting_without_each_cluster(family):
    table = SMALL.assign(team=SMALL.team // 2)
    model = fit(family, table, cluster="team")
    moves = [fit(family, table[table.team != team]).estimate - model.estimate for team in range(20)]
    assert model.se_kind == "jackknife"
    assert_allclose(model.se, np.sqrt(np.square(moves).sum(axis=0)), rtol=0.05)


@each_family
def test_probabilities_their_intervals_and_their_averages(family):
    model = fit(family)
    at = parameters_of(model)
    _, vcov = derivatives(model)

    def se_of(function):
        gradients = approx_fprime(at, function, centered=True)
        return np.sqrt(np.vecdot(gradients @ vcov, gradients))

    rows = SMALL[:5]
    predicted, low, high = np.split(model.predict(rows, interval="confidence"), 3, axis=1)
    se = se_of(lambda parameters: logit(probabilities(model, rows, parameters)).ravel())
    assert_allclose(predicted, probabilities(model, rows, at))
    assert_allclose((logit(high) - logit(low)).ravel(), 2 * 1.959964 * se, rtol=1e-4)
    assert list(model.augment(rows))[-4:] == [f"prediction={level}" for level in model.classes]

    west = SMALL.assign(site="west")
    means = model.means("site")
    expected = se_of(lambda parameters: probabilities(model, west, parameters).mean(axis=0))
    assert_allclose([means["west", level].se for level in model.classes], expected, rtol=1e-4)


@each_family
def test_two_classes_give_the_logistic_fit(family):
    table = SMALL.assign(y=SMALL.grade.isin(GRADES[:2]) + 1)
    options = {"reference": {"y": 1}} if family == "multinomial" else {}
    model = cv.regress(table, "y", FEATURES, family=family, se="hc3", **options)
    logistic = cv.regress(table, "y", FEATURES, family="logistic", positive=2, se="hc3")
    assert_allclose(model.estimate[-4:], logistic.estimate[1:])
    assert_allclose(model.se[-4:], logistic.se[1:])
    assert_allclose([model.aic, model.r2, model.model_p], [logistic.aic, logistic.r2, logistic.model_p])


def test_unordered_classes_are_multinomial_by_default_against_the_most_frequent():
    model = cv.regress(SMALL, "mode", FEATURES)
    assert model.family == "multinomial"
    assert model.classes == MODES
    assert model.reference["mode"] == SMALL["mode"].mode()[0]
    assert model["bike: site=south"].ratio == 1
    assert_allclose(model.predict(SMALL), fit("multinomial").predict(SMALL))


def test_a_multinomial_model_without_an_intercept_agrees_with_statsmodels():
    model = cv.regress(SMALL, "mode", ["age", "dose"], intercept=False, reference={"mode": "bike"})
    peer = sm.MNLogit(SMALL["mode"], SMALL[["age", "dose"]]).fit(disp=0, tol=1e-12)
    assert_allclose([model.estimate, model.se], [np.ravel(peer.params), np.ravel(peer.bse)], rtol=1e-6)


@pytest.mark.parametrize(
    "grades",
    [
        pd.Categorical(SMALL.grade, GRADES, ordered=True),
        SMALL.grade.map(dict(zip(GRADES, [1, 2, 10, 11], strict=True))),
        SMALL.grade.map(dict(zip(GRADES, [-0.5, 0.0, 1.0, 2.5], strict=True))),
    ],
)
def test_numbers_and_ordered_categories_bring_their_own_order(grades):
    model = cv.regress(SMALL.assign(grade=grades), "grade", FEATURES, family="ordinal")
    assert_allclose(parameters_of(model), parameters_of(fit("ordinal")))


def test_a_level_that_lacks_a_class_costs_only_that_term():
    table = SMALL[(SMALL.site != "west") | (SMALL["mode"] != "car")]
    with pytest.warns(cv.CovaryWarning, match="'site=west' predicts 'mode'"):
        model = fit("multinomial", table)
    assert model.separated == ["car: site=west"]
    assert "No row has this class at this level: 'car: site=west'." in model.notes
    assert model.predict(table.assign(site="west"))[:, MODES.index("car")].max() < 1e-6

    is_known = np.isfinite(model.estimate)
    by_row = row_likelihoods(model, table)
    known = model.estimate[is_known]
    hessian = approx_hess(known, lambda values: by_row(np.insert(values, is_known.argmin(), -50)).sum())
    assert_allclose(model.se[is_known] ** 2, np.linalg.inv(-hessian).diagonal(), rtol=1e-4)
    assert np.isfinite(model.means("site")["north", "car"].se)


def test_a_level_wholly_in_the_top_class_is_separated_but_not_one_in_the_middle():
    with pytest.warns(cv.CovaryWarning, match="'site=west' predicts 'grade'"):
        model = fit("ordinal", SMALL.assign(grade=SMALL.grade.where(SMALL.site != "west", "great")))
    rest = fit("ordinal", SMALL[SMALL.site != "west"])
    assert model.separated == ["site=west"]
    assert_allclose(np.delete(errors_of(model), 3), errors_of(rest), rtol=1e-6)
    assert not fit("ordinal", SMALL.assign(grade=SMALL.grade.where(SMALL.site != "west", "good"))).separated


@each_family
def test_a_number_that_gives_the_class_away_is_named(family):
    table = SMALL.assign(y=np.digitize(SMALL.age, [-0.5, 0.5]))
    with pytest.warns(cv.CovaryWarning, match="Separation: 'age' predicts"):
        model = cv.regress(table, "y", FEATURES, family=family)
    assert np.isnan(model.estimate).all()
    assert_allclose(model.predict(table).argmax(axis=1), table.y)


@each_family
@pytest.mark.parametrize("seed", range(3))
def test_a_heavy_tailed_feature_is_not_taken_for_separation(family, seed):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(0, 6, 3000)
    if family == "ordinal":
        y = np.digitize(0.5 * x + rng.logistic(size=len(x)), [0, 1.5])
    else:
        y = (np.outer(x, [0, 0.5, -0.5]) + rng.gumbel(size=(len(x), 3))).argmax(axis=1)
    model = cv.regress({"x": x, "y": y}, "y", ["x"], family=family)
    near = cv.regress({"x": x[x < 200], "y": y[x < 200]}, "y", ["x"], family=family)
    assert not model.separated
    assert_allclose(
        model.predict({"x": [0.5, 3]}, interval="confidence"),
        near.predict({"x": [0.5, 3]}, interval="confidence"),
        rtol=1e-6,
    )


def graded(rows, departure, seed=0):
    """x's slope is 0.5 at the first cut, and more by `departure` at the second. z's is the same at both."""
    rng = np.random.default_rng(seed)
    x = rng.integers(2, size=rows)
    z = rng.normal(size=rows)
    latent = 0.5 * x + 0.5 * z + rng.logistic(size=rows)
    y = (latent > -0.5).astype(int) + (latent + departure * x > 1)
    return pd.DataFrame({"x": x, "z": z, "y": y, "team": np.arange(rows) % 100, "ward": np.arange(rows) % 8})


@pytest.mark.parametrize("options", [{}, {"se": "hc1"}, {"cluster": "team"}, {"cluster": "ward"}])
def test_odds_that_are_plainly_not_proportional_are_told(options):
    model = cv.regress(graded(2000, -1), "y", ["x", "z"], family="ordinal", **options)
    (note,) = [note for note in model.notes if note.code == "odds_not_proportional"]
    assert note.fields["columns"] == ["x"]
    assert float(note.fields["first_ratio"]) > 1 > float(note.fields["second_ratio"])
    assert "Proportional odds fail for 'x'" in str(model)


def test_a_slight_departure_in_many_rows_is_tested_but_not_called_a_failure():
    model = cv.regress(graded(60_000, 0.15), "y", ["x", "z"], family="ordinal")
    assert model.proportional_odds["x"].p < 1e-4
    assert "odds_not_proportional" not in note_codes(model)


def test_too_few_rows_to_check_are_said():
    model = cv.regress(graded(35, 0), "y", ["x", "z"], family="ordinal")
    assert not model.proportional_odds
    assert "odds_not_checked" in note_codes(model)


def test_the_check_is_near_brants_test_on_separate_logistic_fits():
    table = graded(3000, 0.2)
    design = dummies(table, ["intercept", "x", "z"])
    low, high = (sm.Logit(table.y > cut, design).fit(disp=0) for cut in (0, 1))
    between = (
        low.cov_params()
        @ (design.T * (1 - low.predict()) * high.predict() @ design)
        @ high.cov_params().to_numpy()
    )
    variance = np.diag(low.cov_params()) + np.diag(high.cov_params()) - 2 * np.diag(between)
    brant = (low.params - high.params) ** 2 / variance

    tests = cv.regress(table, "y", ["x", "z"], family="ordinal").proportional_odds
    assert_allclose([tests["x"].statistic, tests["z"].statistic], brant.iloc[1:], rtol=0.05, atol=0.02)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": "grade", "family": "ordinal"}, "needs the order of 'grade'.*kinds=.*multinomial"),
        ({"target": "grade", "family": "ordinal", "kinds": {"grade": [*GRADES, "best"]}}, "class 'best'"),
        ({"target": "mode", "weights": "not_car"}, "No usable row of 'mode' is in the class 'car'"),
        ({"target": "years", "family": "ordinal"}, "400 different values.*at most 100"),
        ({"target": "mode", "reference": {"mode": "cars"}}, "Did you mean 'car'"),
        ({"target": "mode", "family": "poisson"}, "4 classes with no order.*multinomial"),
        ({"target": "mode", "exposure": "years"}, "4 classes with no order"),
        ({"target": "count", "family": "ordinal", "intercept": False}, "thresholds in place of an intercept"),
        ({"target": "count", "family": "ordinal", "reference": {"count": 2}}, "does not use"),
    ],
)
def test_bad_input_is_refused(options, words):
    with pytest.raises(cv.CovaryError, match=words):
        cv.regress(SMALL.assign(not_car=SMALL["mode"] != "car"), features=FEATURES, **options)
