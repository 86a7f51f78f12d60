"""Each public function gives the same answer in memory, streamed and on Spark."""

import math

import pytest

import covary as cv
from tests.engines.tables import CLINIC, collected

AGE, SKEWED, DOSE, COST, WAIT = "age.years", "Age.Years", "dose `mg`", "^cost$", "wait weeks"
FEATURES = [AGE, DOSE, "site", "seen"]
QUERIES = CLINIC[[5, 1990]]

EXACT = {
    "profile": lambda data: cv.profile(data),
    "profile by": lambda data: cv.profile(data, by="site", columns=[AGE, "urgent"]),
    "profile weighted": lambda data: cv.profile(data, weights="visits", columns=[DOSE, "site"]),
    "covariance": lambda data: cv.covariance(data),
    "covariance complete": lambda data: cv.covariance(data, missing="complete", weights="visits"),
    "pearson": lambda data: cv.correlate(data),
    "pearson by": lambda data: cv.correlate(data, columns=[AGE, DOSE], against=WAIT, by="urgent"),
    "partial": lambda data: cv.correlate(data, columns=[COST, WAIT, DOSE], given=[AGE, "site"]),
    "spearman of few values": lambda data: cv.correlate(data, columns=["ward", "visits"], method="spearman"),
    "information": lambda data: cv.information(data),
    "rank by pearson": lambda data: cv.rank(data, WAIT, by="pearson"),
    "rank by mi": lambda data: cv.rank(data, "site", by="mi"),
    "pca": lambda data: cv.pca(data),
    "canonical": lambda data: cv.canonical(data, [AGE, DOSE], [WAIT, COST, "visits"]),
    "linear": lambda data: cv.regress(data, WAIT),
    "robust": lambda data: cv.regress(data, WAIT, FEATURES, se="hc3", weights=SKEWED),
    "clustered": lambda data: cv.regress(data, WAIT, FEATURES, cluster="ward", missing="indicator"),
    "logistic": lambda data: cv.regress(data, "urgent", FEATURES),
    "poisson": lambda data: cv.regress(data, "visits", FEATURES, family="poisson", exposure=SKEWED),
    "ridge": lambda data: cv.regress(data, WAIT, FEATURES, penalty="ridge"),
    "lasso": lambda data: cv.regress(data, WAIT, FEATURES, penalty="lasso", cluster="ward"),
    "penalised logistic": lambda data: cv.regress(data, "urgent", [AGE, "site"], penalty="elasticnet"),
    "score": lambda data: cv.score(COST, WAIT, data=data),
    "score of classes": lambda data: cv.score("visits", "ward", data=data, task="classes"),
    "autocorrelate": lambda data: cv.autocorrelate(data, WAIT, time="patient_id", max_lag=5),
    "nearest": lambda data: cv.nearest(data, QUERIES, k=3),
    "nearest by mahalanobis": lambda data: cv.nearest(
        data, QUERIES, columns=[AGE, WAIT], metric="mahalanobis"
    ),
}
TABLES = {
    "normalize": lambda data: cv.normalize(data),
    "percentile": lambda data: cv.normalize(data, "percentile", columns=[DOSE, COST]),
    "discretize": lambda data: cv.discretize(data, 4, labels=True),
    "prepare": lambda data: cv.prepare(data, target=WAIT).apply(data),
    "select": lambda data: cv.select(data, target=WAIT, max_correlation=0.5).apply(data),
    "predictions": lambda data: cv.regress(CLINIC, WAIT, FEATURES).augment(data, interval="prediction"),
    "components": lambda data: cv.pca(data, components=2).transform(data),
}


def differences(actual, expected, path="result"):
    """Where two results differ. Numbers must agree to nine digits, or be equally close to nothing."""
    if isinstance(expected, dict) and isinstance(actual, dict) and list(actual) == list(expected):
        return [line for key in expected for line in differences(actual[key], expected[key], f"{path}.{key}")]
    if isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        return [
            line for k, item in enumerate(expected) for line in differences(actual[k], item, f"{path}[{k}]")
        ]
    if isinstance(expected, float) and isinstance(actual, float):
        same = math.isclose(actual, expected, rel_tol=1e-9, abs_tol=1e-12)
        same |= math.isnan(actual) and math.isnan(expected)
    else:
        same = actual == expected
    return [] if same else [f"{path}: {actual!r:.200} is not {expected!r:.200}"]


def assert_same(actual, expected):
    lines = differences(actual, expected)
    assert not lines, "\n".join(lines[:8])


@pytest.mark.parametrize("call", EXACT.values(), ids=EXACT)
def test_exact_results_match_memory(call, large_clinic):
    actual = call(large_clinic)
    actual_values, expected = actual.to_dict(), call(CLINIC).to_dict()
    assert set(actual_values.pop("notes")) >= set(expected.pop("notes"))
    assert_same(actual_values, expected)
    assert str(actual)
    assert len(actual.to_frame())


@pytest.mark.parametrize("call", TABLES.values(), ids=TABLES)
def test_transformed_tables_are_lazy_and_match_memory(call, large_clinic):
    actual = call(large_clinic)
    assert type(actual) is type(large_clinic)
    assert_same(*(table.to_dict(as_series=False) for table in (collected(actual), call(CLINIC))))


@pytest.mark.parametrize(
    ("call", "alternative"),
    [
        (lambda data: cv.correlate(data, method="kendall"), "spearman"),
        (lambda data: cv.distances(data), "nearest"),
        (lambda data: cv.nearest(data), "queries"),
        (lambda data: cv.autocorrelate(data, WAIT), "time="),
    ],
)
def test_what_needs_every_row_at_once_is_refused_with_an_alternative(call, alternative, large_clinic):
    with pytest.raises(cv.CovaryError, match=alternative):
        call(large_clinic)


def test_analyze_finds_the_same_and_writes_its_report(large_clinic, tmp_path):
    actual, expected = cv.analyze(large_clinic, WAIT), cv.analyze(CLINIC, WAIT)
    assert [(f.kind, f.columns) for f in actual.findings] == [(f.kind, f.columns) for f in expected.findings]
    assert actual.drivers.columns[:3] == expected.drivers.columns[:3]
    assert_same(actual.model.to_dict(), expected.model.to_dict())
    actual.save(tmp_path / "report.html")
    assert WAIT in (tmp_path / "report.html").read_text(encoding="utf-8")
