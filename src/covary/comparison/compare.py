"""`compare`: does the target differ between these groups, why, and how sure can one be?"""

from covary._data.column import Level, names_of
from covary._data.kinds.declared import Kinds
from covary._engine.choosing import Names, checked_names, choose, role_name, role_names
from covary._engine.opening import Data, open_source
from covary._engine.roles import check_one_role_each, required_name
from covary._engine.weights import weight_kind_named
from covary._numeric.blas import serial_blas
from covary.comparison.balance import find_balance
from covary.comparison.checks.candidates import find_candidates, separates_groups
from covary.comparison.checks.dependence import dependence_notes
from covary.comparison.checks.notes import fit_notes
from covary.comparison.checks.overlap import find_poor_overlap, overlap_notes
from covary.comparison.checks.restating import restating_columns, restating_notes
from covary.comparison.checks.sample import CheckedSample, other_columns
from covary.comparison.checks.variation import variation_notes
from covary.comparison.curves import Spline
from covary.comparison.display.answer import Answer
from covary.comparison.fit.estimation import Estimation, estimate
from covary.comparison.question import check_target, pose
from covary.comparison.result import Comparison
from covary.errors import check_between, check_choice, public
from covary.regression.options import ModelOptions, checked_se
from covary.regression.roles import Label, Roles
from covary.regression.specification import specify


@public
def compare(
    data: Data,
    target: Label,
    by: Label,
    given: Names | None = None,
    *,
    absorb: Names | None = None,
    cluster: Names | None = None,
    weights: Label | None = None,
    weight_kind: str | None = None,
    reference: Level | None = None,
    curves: bool = True,
    se: str | None = None,
    positive: Level | None = None,
    confidence: float = 0.95,
    exclude: Names | None = None,
    kinds: Kinds | None = None,
) -> Comparison:
    """Ask whether a target differs between groups, what accounts for that, and how sure one can be.

    It fits least squares, so a difference is in the target's own units, or is a share for two classes.
    Every figure uses the rows that are complete in all the columns named.

    Args:
        data: the table.
        target: the column to compare: a number, ordered grades or two classes.
        by: the column of groups. A number of over 12 values gives one slope.
        given: the columns to hold fixed. None is ever added unasked.
        absorb: columns whose levels are held fixed too, however many they are, such as a hospital.
        cluster: one or two columns that group rows whose errors may be related.
        weights: a column of weights.
        weight_kind: "frequency" (a row counts that many times), "precision" or "sampling".
        reference: the group that the others are compared with; else the most frequent.
        curves: whether a given number is held fixed by a curve, and not by a straight line.
        se: "classical", "hc1" or "hc3", as in `regress`. The default is robust, with Welch's allowance for
            small groups, or with clusters the default of `regress`.
        positive: of the target's two classes, the one whose share is compared.
        confidence: the level of the intervals.
        exclude: columns never to offer as candidates.
        kinds: overrides of the columns' kinds.

    Returns:
        A Comparison, which prints its answer and tables, and can plot, explain and be saved.

    Example:
        >>> import covary as cv
        >>> visits = {"site": list("aaaabbbb"), "age": [20, 30, 40, 50, 40, 50, 60, 70]}
        >>> visits["wait"] = [3, 5, 6, 9, 7, 10, 12, 13]
        >>> result = cv.compare(visits, "wait", "site", given="age")
        >>> round(result["b"].crude.estimate, 2), round(result["b"].adjusted.estimate, 2)
        (4.75, 0.85)
    """
    check_choice("curves", curves, (True, False))
    check_between("confidence", confidence, 0, 1, ends=False)
    source = open_source(data, kinds)
    target_name = required_name(source, "target", target)
    by_name = required_name(source, "by", by)
    given_names = role_names(source, "given", given)
    excluded = checked_names(source, exclude)
    roles = Roles(
        weights=role_name(source, "weights", weights),
        clusters=role_names(source, "cluster", cluster),
        absorb=role_names(source, "absorb", absorb),
    )
    check_one_role_each(
        {"target": [target_name], "by": [by_name], "given": given_names, "absorb": roles.absorb}
    )

    kind = weight_kind_named(weight_kind, has_weights=weights is not None)
    is_clustered = bool(roles.clusters)
    se_kind = checked_se(
        se, weight_kind=kind, is_clustered=is_clustered, is_stratified=False, is_penalised=False
    )
    options = ModelOptions(
        intercept=True,
        se=se_kind if se or is_clustered else None,
        weight_kind=kind,
        missing="complete",
        imputations=0,
        confidence=float(confidence),
        penalty=None,
    )

    # On a stream, each call that finds kinds costs a pass.
    source.anticipate([by_name])
    check_target(choose(source, [target_name, by_name, *given_names], roughly=True).columns[0])
    specification = specify(
        source,
        target_name,
        options,
        features=given_names,
        formula=None,
        exclude=None,
        family="linear",
        positive=positive,
        log_target=False,
        reference=None if reference is None else {by_name: reference},
        roles=roles,
    )
    with serial_blas():
        question = pose(source, specification, by_name, curves=curves)
        return _assemble(estimate(source, question), excluded)


def _assemble(estimation: Estimation, excluded: list[str]) -> Comparison:
    question = estimation.question
    products = estimation.solution.products
    library = products.stats.source.library
    sample = CheckedSample.of(estimation)
    others = other_columns(question, excluded)
    restating = restating_columns(question, others)
    others = [column for column in others if column.name not in restating]
    shifts = find_candidates(question, others)
    for column in others:
        if column.name in shifts and separates_groups(question, sample, column):
            del shifts[column.name]
    overlap = find_poor_overlap(estimation, sample)
    dependence = dependence_notes(estimation, sample, others)

    answer = Answer(
        target=question.roles.target.name,
        positive=question.roles.target.levels[1] if question.is_share else None,
        by=question.by.name,
        reference=products.reference,
        step="day" if question.by.columns[0].storage == "datetime" else "unit",
        held=question.held,
        curved=[feature.name for feature in question.given if isinstance(feature, Spline)],
        n=products.stats.n,
        confidence=question.confidence,
        se_kind=estimation.uncertainty.kind,
        clusters=names_of(question.roles.clusters),
        n_clusters=estimation.uncertainty.n_clusters,
        n_compared=products.n_contrasts,
        differences=estimation.differences,
        means=estimation.means,
        poor_overlap=list(overlap),
        unclustered=dependence[0].fields["column"] if dependence else None,
        candidates=list(shifts),
    )
    return Comparison(
        target=answer.target,
        by=answer.by,
        reference=answer.reference,
        given=[feature.name for feature in question.given],
        absorbed=names_of(question.roles.absorbed),
        n=answer.n,
        confidence=answer.confidence,
        se_kind=answer.se_kind,
        differences=answer.differences,
        means=answer.means,
        balance=find_balance(estimation, library),
        candidates=answer.candidates,
        shifts=shifts,
        notes=[
            *overlap_notes(overlap),
            *dependence,
            *variation_notes(estimation, sample),
            *fit_notes(estimation),
            *restating_notes(question, restating),
        ],
        _answer=answer,
        _level_sizes=products.level_sizes(),
        _library=library,
    )
