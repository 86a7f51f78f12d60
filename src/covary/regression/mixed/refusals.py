"""The mixed models that cannot be fitted, each with its way out."""

from covary.errors import CovaryError
from covary.messages import Option
from covary.regression.fit.problem import Problem

_RANDOM = Option("random", bare=True)
_SLOPES = Option("random_slopes", bare=True)


def check_options(problem: Problem) -> None:
    roles = problem.specification.roles
    stats = problem.stats
    kind = stats.roles.weights.kind
    if roles.strata or not kind.allows_classical_errors:
        raise CovaryError(
            "A mixed model cannot take a survey's design, which would need a weight for each group and "
            "another within it. Replace {option} with {remedy}.",
            code="conflicting_options",
            option=_RANDOM,
            remedy=Option("cluster", roles.random),
        )
    if stats.family.is_least_squares:
        return

    if roles.weights and not kind.repeats_rows:
        raise CovaryError(
            "In a {family} mixed model, weights must count rows. If {column!r} does, pass {counts}. "
            "Otherwise replace {option} with {remedy}.",
            code="conflicting_options",
            family=stats.family.name,
            column=roles.weights,
            counts=Option("weight_kind", "frequency"),
            option=_RANDOM,
            remedy=Option("cluster", roles.random),
        )
    if roles.random_slopes:
        raise CovaryError(
            "{option} is for linear models, and this one is {family}. Leave it out, and pass {remedy} for "
            "errors that hold when slopes vary.",
            code="option_does_not_apply",
            option=_SLOPES,
            family=stats.family.name,
            remedy=Option("cluster", roles.random),
        )


def slope_is_no_feature(name: str) -> CovaryError:
    return CovaryError(
        "The slope of {column!r} cannot vary over the groups, as the model has no such feature. "
        "Add it as it is to {features} or the formula, or take it out of {option}.",
        code="option_needs_another",
        column=name,
        features=Option("features", bare=True),
        option=_SLOPES,
    )


def too_many_slopes(count: int, limit: int) -> CovaryError:
    return CovaryError(
        "{option} comes to {count:,} terms, and the limit is {limit}. Name fewer, or pool levels.",
        code="too_many_terms",
        option=_SLOPES,
        count=count,
        limit=limit,
    )


def constant_slope(name: str, group: str) -> CovaryError:
    return CovaryError(
        "No group of {group!r} has a slope of its own for {column!r}: it is constant within each, or the "
        "other slopes determine it. Take it out of {option}.",
        code="constant_slope",
        group=group,
        column=name,
        option=_SLOPES,
    )


def one_group(group: str) -> CovaryError:
    return CovaryError(
        "The complete rows all lie in one group of {column!r}, and a mixed model needs several. "
        "Leave {option} out.",
        code="one_group",
        column=group,
        option=_RANDOM,
    )


def too_few_groups(group: str, n_groups: int, n_effects: int) -> CovaryError:
    return CovaryError(
        "The {count} groups of {column!r} cannot show how an intercept and {slopes:counted slope} vary "
        "together, which takes at least {least}. Name fewer in {option}.",
        code="too_few_groups",
        count=n_groups,
        column=group,
        slopes=n_effects - 1,
        least=n_effects + 1,
        option=_SLOPES,
    )


def too_few_repeats(group: str, n_effects: int) -> CovaryError:
    if n_effects == 1:
        return CovaryError(
            "Each group of {column!r} has one row, so differences between groups cannot be told from those "
            "between rows. Name a column whose values repeat, or leave {option} out.",
            code="one_row_a_group",
            column=group,
            option=_RANDOM,
        )
    return CovaryError(
        "No group of {column!r} has more rows than it has effects, an intercept and {slopes:counted slope}, "
        "so those fit it exactly. Name fewer in {option}.",
        code="one_row_a_group",
        column=group,
        slopes=n_effects - 1,
        option=_SLOPES,
    )


def groups_are_fitted(group: str) -> CovaryError:
    return CovaryError(
        "The features already fit each group of {column!r} by itself, which leaves the groups nothing to "
        "vary by. Take out those that name the groups or are constant within them, or leave {option} out.",
        code="groups_are_fitted",
        column=group,
        option=_RANDOM,
    )


def nothing_varies_within(target: str, group: str) -> CovaryError:
    return CovaryError(
        "Within each group of {group!r}, {column!r} is constant or the model fits it exactly, so the rows "
        "add nothing to their groups. Keep one row for each group, or replace {option} with {remedy}.",
        code="constant_within_groups",
        column=target,
        group=group,
        option=_RANDOM,
        remedy=Option("cluster", group),
    )


def wholly_separated(target: str) -> CovaryError:
    return CovaryError(
        "Separation: the features predict {column!r} perfectly, which leaves the groups nothing to explain. "
        "Leave {option} out to see which do.",
        code="separation",
        column=target,
        option=_RANDOM,
    )


def groups_not_nested(group: str, cluster: str) -> CovaryError:
    return CovaryError(
        "A group of {group!r} has rows in several clusters of {cluster!r}, so those are not independent. "
        "Name in {option} a column that keeps each group whole.",
        code="groups_not_nested",
        group=group,
        cluster=cluster,
        option=Option("cluster", bare=True),
    )


def unbounded_sd() -> CovaryError:
    return CovaryError(
        "The mixed model did not converge: the groups' sd keeps growing, as when nearly every group has "
        "one outcome only. Replace {option} with {remedy}, on the same column.",
        code="not_converged",
        option=_RANDOM,
        remedy=Option("cluster"),
    )


def not_converged() -> CovaryError:
    return CovaryError(
        "The mixed model did not converge, so it has no estimates. Look for extreme values, let fewer "
        "slopes vary, or replace {option} with {remedy}, on the same column.",
        code="not_converged",
        option=_RANDOM,
        remedy=Option("cluster"),
    )
