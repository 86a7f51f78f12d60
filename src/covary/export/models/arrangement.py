"""Models as an exhibit: a column for each equation, and a row for each term that any of them has."""

from collections.abc import Iterator, Mapping, Sequence

from covary.errors import CovaryError, unknown_column
from covary.export.exhibit import Exhibit, ExhibitRow
from covary.export.models.cells import cell, header
from covary.export.models.equations import Key, ModelEquation, equations_of
from covary.export.models.fit import fit_sections
from covary.export.models.footnotes import footnotes
from covary.export.models.style import Style
from covary.regression.results.numbers import ModelResults

_MOST_COLUMNS = 500


def arrange(models: Mapping[str, ModelResults], style: Style) -> Exhibit:
    equations = [equation for name, model in models.items() for equation in equations_of(name, model)]
    if len(equations) > _MOST_COLUMNS:
        raise CovaryError(
            "The table would have {count:,} columns, and can have {most}. Divide the models among tables.",
            code="too_many_columns",
            count=len(equations),
            most=_MOST_COLUMNS,
        )

    estimates = [row for keys in _keys_by_feature(equations, style) for row in _rows(keys, equations, style)]
    sections = [estimates, *fit_sections([equation.model for equation in equations], style)]
    return Exhibit(
        title=_title(models, style),
        headers=[header(equation, style) for equation in equations],
        sections=[section for section in sections if section],
        footnotes=footnotes(models, equations, style),
    )


def _title(models: Mapping[str, ModelResults], style: Style) -> str:
    if style.title is not None:
        return style.title
    target, *others = {model.target for model in models.values()}
    return "Regression models" if others else f"Regression of {style.label(target)}"


def _keys_by_feature(equations: Sequence[ModelEquation], style: Style) -> list[list[Key]]:
    """In the order that the user gave, or else as they first appear, with intercepts and thresholds last."""
    keys = dict.fromkeys(key for equation in equations for key in equation.findings)
    groups: dict[tuple[str, bool], list[Key]] = {}
    for key in sorted(keys, key=lambda key: (key.is_baseline, key.kind == "threshold")):
        groups.setdefault((key.feature, key.is_baseline), []).append(key)
    if style.features is None:
        return list(groups.values())

    known = [feature for feature, _ in groups]
    for name in style.features:
        if name not in known:
            raise unknown_column(name, known, "the models' features")
    return [keys for name in style.features for (feature, _), keys in groups.items() if feature == name]


def _rows(keys: Sequence[Key], equations: Sequence[ModelEquation], style: Style) -> Iterator[ExhibitRow]:
    """One feature's. Its levels go under its name."""

    def row(key: Key, *, is_indented: bool) -> ExhibitRow:
        name = key.term.removeprefix(f"{key.feature}=") if is_indented else key.term
        entries = [cell(equation, key, style) for equation in equations]
        return ExhibitRow(style.labels.get(key.term, name), entries, is_indented)

    levels = [key for key in keys if key.kind in ("level", "threshold")]
    yield from (row(key, is_indented=False) for key in keys if key.kind in ("number", "intercept"))
    if levels:
        yield ExhibitRow(style.label(levels[0].feature), [None] * len(equations))
        yield from (row(key, is_indented=True) for key in levels)
