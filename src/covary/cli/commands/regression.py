"""Commands that fit a model, predict with it, and score predictions."""

from typing import Annotated, Any

from typer import Argument, Option

import covary
from covary.cli import options as shared
from covary.cli import parsing
from covary.cli.application import command
from covary.cli.input_file import InputFile
from covary.cli.output import OutputOptions, check_destinations, save, write
from covary.errors import CovaryError


@command
def regress(
    file: InputFile,
    out: OutputOptions,
    target: shared.TargetOption = None,
    features: Annotated[
        list[str] | None,
        Option("--features", "--feature", "-f", metavar="COL,...", help="The columns to explain it by."),
    ] = None,
    exclude: shared.ExcludeOption = None,
    formula: Annotated[
        str | None, Option(metavar="TEXT", help="Such as 'wait ~ age * sex + log(km)'.")
    ] = None,
    family: Annotated[
        str, Option(metavar="NAME", help="auto, linear, logistic, poisson, negbin, ordinal or multinomial.")
    ] = "auto",
    reference: Annotated[
        list[str] | None, Option(metavar="COL=LEVEL", help="A category's reference level. Repeatable.")
    ] = None,
    positive: shared.PositiveOption = None,
    intercept: Annotated[bool, Option(help="Fit an intercept.")] = True,
    se: Annotated[str | None, Option(metavar="NAME", help="Standard errors: classical, hc1 or hc3.")] = None,
    cluster: Annotated[
        list[str] | None, Option(metavar="COL,...", help="Cluster the errors by one or two columns.")
    ] = None,
    strata: Annotated[str | None, Option(metavar="COL", help="A survey's strata.")] = None,
    absorb: Annotated[
        list[str] | None, Option(metavar="COL,...", help="Hold these columns' levels fixed, unlisted.")
    ] = None,
    random: Annotated[str | None, Option(metavar="COL", help="Give each group a random intercept.")] = None,
    random_slopes: Annotated[
        list[str] | None, Option(metavar="COL,...", help="The features whose slopes vary over the groups.")
    ] = None,
    weights: Annotated[str | None, Option(metavar="COL", help="A column of weights.")] = None,
    weight_kind: shared.WeightKindOption = None,
    trials: Annotated[str | None, Option(metavar="COL", help="The target counts successes of these.")] = None,
    event: Annotated[
        str | None, Option(metavar="COL", help="The target is a time, and this says whether it ended.")
    ] = None,
    quantile: Annotated[float | None, Option(metavar="SHARE", help="Model this quantile.")] = None,
    exposure: Annotated[
        str | None, Option(metavar="COL", help="The time or size over which each count arose.")
    ] = None,
    missing: Annotated[
        str, Option(metavar="HOW", help="For missing values: auto, complete, impute, indicator or raise.")
    ] = "auto",
    imputations: Annotated[
        int | None,
        Option(metavar="N", help="How many tables to impute: by default 20, or fewer if they are large."),
    ] = None,
    log_target: Annotated[bool, Option("--log-target", help="Fit the log of the target.")] = False,
    penalty: Annotated[str | None, Option(metavar="NAME", help="ridge, lasso or elasticnet.")] = None,
    alpha: Annotated[str, Option(metavar="X", help="The penalty's strength, or cv.")] = "cv",
    l1_ratio: Annotated[float, Option(metavar="SHARE", help="The lasso's share of an elastic net.")] = 0.5,
    standardize: Annotated[bool, Option(help="Penalise columns scaled by their sd.")] = True,
    resamples: Annotated[
        int, Option(metavar="N", help="Refit N times, to see how often a term is kept.")
    ] = 0,
    confidence: shared.ConfidenceOption = 0.95,
    means: Annotated[
        str | None, Option(metavar="COL", help="Show the target's adjusted mean at each level of this.")
    ] = None,
    contrasts: Annotated[
        str | None, Option(metavar="COL", help="Show each level's adjusted difference from the reference.")
    ] = None,
    slopes: Annotated[bool, Option("--slopes", help="Show each number's average slope.")] = False,
    group_effects: Annotated[
        bool, Option("--group-effects", help="Show the shrunken effect of each group of --random.")
    ] = False,
    model_path: Annotated[
        str | None, Option("--save", metavar="MODEL", help="Save the model as JSON, for covary predict.")
    ] = None,
    explain: shared.ExplainOption = False,
) -> None:
    """Fit a model of a number, a count or a class."""
    check_destinations(inputs=[file.path], tables=[out.output], documents=[model_path])
    if sum([means is not None, contrasts is not None, slopes, group_effects]) > 1:
        raise CovaryError(
            "Give one of --means, --contrasts, --slopes and --group-effects.", code="conflicting_options"
        )
    model = covary.regress(
        file.source,
        target,
        file.columns(features),
        exclude=file.columns(exclude),
        formula=formula,
        family=family,
        reference=parsing.assignments("--reference", reference),
        positive=positive,
        intercept=intercept,
        se=se,
        cluster=file.columns(cluster),
        strata=strata,
        absorb=file.columns(absorb),
        random=random,
        random_slopes=file.columns(random_slopes),
        trials=trials,
        event=event,
        quantile=quantile,
        weights=weights,
        weight_kind=weight_kind,
        exposure=exposure,
        missing=missing,
        imputations=imputations,
        log_target=log_target,
        penalty=penalty,
        alpha=parsing.number_or_word(alpha),
        l1_ratio=l1_ratio,
        standardize=standardize,
        resamples=resamples,
        confidence=confidence,
    )
    if model_path is not None:
        save(model, model_path)

    result: covary.Model | covary.Margins | covary.GroupEffects = model
    if means is not None:
        result = model.means(means)
    elif contrasts is not None:
        result = model.contrasts(contrasts)
    elif slopes:
        result = model.slopes()
    elif group_effects:
        if model.group_effects is None:
            raise CovaryError(
                "--group-effects needs groups. Name them in --random.", code="option_needs_another"
            )
        result = model.group_effects
    out.show(result, result.explain() if explain else None)


@command
def predict(
    model: Annotated[str, Argument(metavar="MODEL", help="A file that regress or additive saved.")],
    file: InputFile,
    output: shared.NewTable,
    interval: Annotated[
        str | None, Option(metavar="NAME", help="confidence (for the mean) or prediction (for a new value).")
    ] = None,
    confidence: Annotated[
        float | None, Option(metavar="SHARE", help="The coverage of the intervals, if not the model's own.")
    ] = None,
    unseen: Annotated[
        str, Option(metavar="HOW", help="For a level new to the model: raise or missing.")
    ] = "raise",
    at: Annotated[
        float | None,
        Option(metavar="TIME", help="For a Cox model: predict the share that lasts beyond this."),
    ] = None,
) -> None:
    """Add a saved model's predictions to a table."""
    from covary.gam.schema import FORMAT as ADDITIVE_FORMAT

    check_destinations(inputs=[model, file.path], tables=[output])
    if ADDITIVE_FORMAT.is_of_this_kind(model):
        if (interval, confidence, unseen) != (None, None, "raise"):
            raise covary.CovaryError(
                "An additive model has no intervals for its predictions, and takes any level. "
                "Leave out --interval, --confidence and --unseen.",
                code="option_does_not_apply",
            )
        write(covary.Additive.load(model).augment(file.new_rows), output)
        return

    fitted = covary.Model.load(model)
    if at is not None:
        if not isinstance(fitted, covary.CoxModel):
            raise CovaryError(
                "--at needs a model that was fitted with --event.", code="option_does_not_apply"
            )
        fitted = fitted.at(at)
    write(fitted.augment(file.new_rows, interval=interval, confidence=confidence, unseen=unseen), output)


@command
def score(
    file: InputFile,
    out: OutputOptions,
    actual: Annotated[str, Option(metavar="COL", help="What happened.")],
    predicted: Annotated[
        list[str],
        Option(metavar="COL,...", help="The predictions, or each class's probability as CLASS=COL."),
    ],
    task: Annotated[str, Option(metavar="NAME", help="auto, numbers, classes or probabilities.")] = "auto",
    positive: shared.PositiveOption = None,
    threshold: Annotated[
        float, Option(metavar="X", help="The probability that predicts the positive class.")
    ] = 0.5,
    explain: shared.ExplainOption = False,
) -> None:
    """Measure how near predictions came to the actual values."""
    predictions = _prediction_columns(file, actual, file.columns(predicted) or [])
    result = covary.score(
        actual, predictions, data=file.source, task=task, positive=positive, threshold=threshold
    )
    out.show(result, result.explain() if explain else None)


def _prediction_columns(file: InputFile, actual: str, names: list[str]) -> Any:
    """The columns' names, or for CLASS=COL a dict from each class to its column of probabilities."""
    if all(name in file.source.names or "=" not in name for name in names):
        return names
    levels = {str(level): level for level in file.source.category(actual).levels}
    columns = parsing.assignments("--predicted", names)
    return {levels.get(label, label): name for label, name in columns.items()}
