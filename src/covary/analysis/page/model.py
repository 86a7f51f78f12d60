"""The regression tables."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from covary._display.blocks import Grid, Heading
from covary._display.result import skipped_sentences
from covary._engine.group_results import Grouped
from covary.analysis.model.fit import ModelFit
from covary.analysis.page.terms import TermList
from covary.analysis.study import Study
from covary.analysis.wording import decimals
from covary.messages import concatenated, counted
from covary.regression.model import Model
from covary.report.privacy import Privacy
from covary.report.records import CoefficientTable, ModelSection

_GRID_TITLES = {"column": "Each column as a whole", "threshold": "The thresholds"}
"""By the first word of a grid's header."""


def model_section(study: Study, privacy: Privacy, fit: ModelFit) -> ModelSection | None:
    if study.target is None:
        return None

    if isinstance(fit.model, Grouped):
        name = study.target.name
        tables = [
            replace(
                _table(study, privacy, fit, model, fit.model.skipped),
                title=f"{model._family.title} regression of {name} = {level}, against the rest",
            )
            for level, model in fit.model.groups.items()
            if not privacy.hides(name, level)
        ]
    else:
        tables = [_table(study, privacy, fit, model, model.skipped) for model in fit.models]

    return ModelSection(sentences=[*_basis(study, fit), *map(privacy.text, fit.notes)], tables=tables)


def _basis(study: Study, fit: ModelFit) -> Iterator[str]:
    """Its rows if they are not all, and its score beside the additive model's."""
    if fit.model and fit.model.exactness.method == "sampled":
        yield f"It rests on part of the {counted(study.source.rows, 'row')}, the same part on every run."
    if fit.held_out:
        yield fit.held_out.sentence()
    if fit.held_out and fit.gains and not study.structure.exposure:
        score = fit.gains.additive.held_out.value
        yield f"With curves and interactions, the additive model's is {decimals(score)}."


def _table(
    study: Study, privacy: Privacy, fit: ModelFit, model: Model, skipped: Mapping[str, str]
) -> CoefficientTable:
    blocks = model._blocks()
    terms = TermList(study, privacy, model, [*study.structure.focus, *fit.drivers])
    leading, folded = terms.rows()
    title = next(block.text for block in blocks if isinstance(block, Heading))
    grids = [block for block in blocks if isinstance(block, Grid) and block.header[0] != "term"]
    notes = [concatenated(skipped_sentences(skipped)), *model.notes]
    return CoefficientTable(
        title=privacy.text(title, [model.target]),
        sentences=[privacy.text(block) for block in blocks if isinstance(block, str)],
        header=terms.header(),
        leading=leading,
        folded=folded,
        values=terms.values(),
        grids={
            _GRID_TITLES.get(grid.header[0], "More"): _safe(privacy, grid, model.target) for grid in grids
        },
        notes=list(dict.fromkeys(map(privacy.text, filter(None, notes)))),
    )


def _safe(privacy: Privacy, grid: Grid, target: str) -> Grid:
    """Thresholds are named by the target's classes."""
    return replace(grid, rows=[[privacy.text(str(name), [target]), *rest] for name, *rest in grid.rows])
