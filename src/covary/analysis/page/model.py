"""The regression tables, as the models themselves describe them."""

from collections.abc import Mapping

from covary._display.blocks import Grid, Heading
from covary._display.result import skipped_sentences
from covary._engine.group_results import Grouped
from covary.analysis.model.fit import ModelFit
from covary.analysis.study import Study
from covary.regression.model import Model
from covary.report.records import ModelSection, ModelTable


def model_section(study: Study, fit: ModelFit) -> ModelSection | None:
    if study.target is None:
        return None

    if isinstance(fit.model, Grouped):
        name = study.target.name
        tables = [
            _table(
                model,
                fit.model.skipped,
                f"{model._family.title} regression of {name} = {level}, against the rest",
            )
            for level, model in fit.model.groups.items()
        ]
    else:
        tables = [_table(model, model.skipped) for model in fit.models]

    score = [fit.held_out.sentence()] if fit.held_out else []
    return ModelSection(sentences=[*score, *fit.notes], tables=tables)


def _table(model: Model, skipped: Mapping[str, str], title: str = "") -> ModelTable:
    blocks = model._blocks()
    return ModelTable(
        title=title or next(block.text for block in blocks if isinstance(block, Heading)),
        sentences=[block for block in blocks if isinstance(block, str)],
        grids=[block for block in blocks if isinstance(block, Grid)],
        notes=[*model.notes, *skipped_sentences(skipped)],
    )
