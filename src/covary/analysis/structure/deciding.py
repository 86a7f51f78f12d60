"""Run the rules in turn. Each sees what the earlier ones decided, and a column gets one role at most."""

from __future__ import annotations

from covary._engine.source import Source
from covary.analysis.structure.codes import find_codes
from covary.analysis.structure.counts import choose_family, find_exposure
from covary.analysis.structure.events import find_event
from covary.analysis.structure.groups import find_groups
from covary.analysis.structure.mistyped import read_mistyped
from covary.analysis.structure.piles import find_piles
from covary.analysis.structure.preview import Preview
from covary.analysis.structure.record import Structure
from covary.analysis.structure.sentinels import read_sentinels
from covary.analysis.structure.series import find_series, find_undated_series
from covary.analysis.structure.stated import Stated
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


def decide(source: Source, stated: Stated) -> tuple[Preview, Structure]:
    """What kind of table this is, and the table as it should then be read."""
    preview = Preview.of(_with_protected_used(source, stated), stated)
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
        preview = preview.with_positive(structure.event, structure.event_level)
    return preview, structure


def _with_protected_used(source: Source, stated: Stated) -> Source:
    """A column that the user asks about, or vouches for, is used even if it looks like an identifier."""
    columns = source.describe([*stated.focus, *stated.keep])
    unused = [column.name for column in columns if column.kind in ("identifier", "text")]
    return source.with_kinds({name: source.named(name).kind for name in unused}) if unused else source
