"""What a mixed model prints beside its coefficients."""

import math
from dataclasses import replace

from covary._display.blocks import Block, Grid, Heading, fixed, p_value, percent
from covary.regression.display.tables import model_blocks, title
from covary.regression.results.numbers import ModelResults


def mixed_blocks(model: ModelResults) -> list[Block]:
    # R² moves to the last sentence, which can say what it is a share of.
    _, *blocks = model_blocks(replace(model, r2=math.nan))
    return [mixed_heading(model), *blocks, variation_grid(model), _about_groups(model)]


def mixed_heading(model: ModelResults) -> Heading:
    assert model.group_effects is not None
    effects = "intercepts and slopes" if model.group_effects.slopes else "intercepts"
    groups = f"{len(model.group_effects):,} groups of {model.group_effects.column}"
    return Heading(f"{title(model)}, with random {effects} for {groups}")


def variation_grid(model: ModelResults) -> Grid:
    """The sd of each effect, and its correlation with the earlier ones."""
    assert model.group_effects is not None
    assert model.group_correlation is not None
    names = list(model.group_sd)
    scale = f", in log {model._family.ratio_of}" if model._family.ratio_of else ""
    header = ["what varies", f"sd{scale}", *(f"correlation with {name}" for name in names[:-1])]

    rows: list[list[object]] = []
    for index, (name, sd) in enumerate(model.group_sd.items()):
        correlations = [fixed(value) for value in model.group_correlation[index, :index]]
        rows.append([f"{name}, by {model.group_effects.column}", sd, *correlations])
    if math.isfinite(model.sigma):
        rows.append(["rows within a group", model.sigma])
    return Grid(header, [row + [None] * (len(header) - len(row)) for row in rows])


def _about_groups(model: ModelResults) -> str:
    scale = f" in log {model._family.ratio_of}" if model._family.ratio_of else ""
    p = p_value(model.group_p).text
    test = f"p {p}" if p.startswith("<") else f"p = {p}"
    groups = f"{percent(model.icc).text} lies between the groups ({test} against none)"
    if not model.features:
        return f"Of the variance{scale}, {groups}."
    return f"The features explain {percent(model.r2).text} of the variance{scale}. Of the rest, {groups}."
