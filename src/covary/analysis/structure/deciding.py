"""Run the rules in turn. Each sees what the earlier ones decided, and a column gets one role at most."""

from __future__ import annotations

from covary.analysis.structure.codes import find_codes
from covary.analysis.structure.events import find_event
from covary.analysis.structure.exposures import find_exposure
from covary.analysis.structure.families import choose_family
from covary.analysis.structure.groups import find_groups
from covary.analysis.structure.mistyped import read_mistyped
from covary.analysis.structure.piles import find_piles
from covary.analysis.structure.preview import Preview
from covary.analysis.structure.record import Structure
from covary.analysis.structure.sentinels import read_sentinels
from covary.analysis.structure.series import find_series, find_undated_series
from covary.analysis.structure.weights import find_weights

_RULES = (
    find_event,
    find_series,
    find_groups,
    find_undated_series,
    find_exposure,
    choose_family,
    find_codes,
    find_piles,
)


def decide(preview: Preview) -> tuple[Preview, Structure]:
    """What kind of table this is, and the table as it should then be read."""
    stated = preview.stated
    preview = _with_protected_used(preview)
    structure = Structure(focus=stated.focus, keep=stated.keep)
    preview, structure = read_mistyped(preview, structure)
    preview, structure = read_sentinels(preview, structure)
    structure = find_weights(preview, structure)
    if structure.counts:
        preview = preview.repeated(structure.counts)
    for rule in _RULES:
        structure = rule(preview, structure)

    labels = list(structure.codes)
    if structure.groups and preview.source.describe([structure.groups.name])[0].kind != "nominal":
        labels.append(structure.groups.name)
    if labels:
        preview = preview.with_kinds(dict.fromkeys(labels, "nominal"))
    if structure.event and len(preview.source.named(structure.event).levels) == 2:
        preview = preview.with_positive(structure.event_level, structure.event)
    return preview, structure


def _with_protected_used(preview: Preview) -> Preview:
    """A column that the user asks about, or vouches for, is used even if it looks like an identifier."""
    source = preview.source
    columns = source.describe([*preview.stated.focus, *preview.stated.keep])
    kinds = {
        column.name: source.named(column.name).kind
        for column in columns
        if column.kind in ("identifier", "text")
    }
    return preview.with_kinds(kinds) if kinds else preview
