"""Errors, tests and combinations of any estimates, against statsmodels."""

import math

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from covary.regression.estimates import Estimates
from tests.regression.model_tables import clinic, dummies

NAMES = ["intercept", "age", "site=north", "site=west"]
WEIGHTS = np.array([[0, 0, 1, -1], [1, 50, 0, 0]], float)


@pytest.mark.parametrize("use_t", [True, False])
def test_combinations_and_joint_tests_match_statsmodels(use_t):
    table = clinic(40)
    peer = sm.OLS(table.linear.to_numpy(), dummies(table, NAMES)).fit(use_t=use_t)
    estimates = Estimates(NAMES, peer.params, peer.cov_params(), peer.df_resid if use_t else math.inf)

    combined = estimates.combined(WEIGHTS, ["north − west", "at 50"])
    expected = peer.t_test(WEIGHTS, use_t=use_t)
    assert_allclose([combined.values, combined.se], [expected.effect, expected.sd])
    assert_allclose([combined.statistic, combined.p], [expected.statistic, expected.pvalue])
    assert_allclose(np.transpose(combined.interval(0.9)), expected.conf_int(0.1))

    joint = peer.wald_test(np.eye(4)[2:], use_f=use_t, scalar=True)
    assert estimates.joint_tests({"site": [2, 3]})["site"].p == pytest.approx(joint.pvalue)


def test_an_unknown_estimate_spoils_only_what_involves_it():
    vcov = np.eye(4)
    vcov[3] = vcov[:, 3] = np.nan
    estimates = Estimates(NAMES, np.array([1, 2, 3, np.nan]), vcov)

    combined = estimates.combined(WEIGHTS, ["north − west", "at 50"])
    assert_allclose([combined.values, combined.se], [[np.nan, 101], [np.nan, math.sqrt(2501)]])
    test = estimates.joint_tests({"site": [2, 3]})["site"]
    assert (test.statistic, test.df) == (9, 1)


@pytest.mark.parametrize(("vcov", "max_rank"), [(np.ones((2, 2)), math.inf), (np.eye(2), 1)])
def test_a_singular_covariance_has_no_joint_test(vcov, max_rank):
    estimates = Estimates(["a", "b"], np.array([1.0, 2.0]), vcov)
    assert math.isnan(estimates.joint_tests({"both": [0, 1]}, max_rank)["both"].p)
