"""Apply the rules for kinds to a table, reading no more of it than they need."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from covary._data.column import Column, Columns, names_of
from covary._data.kinds import numbers, rules
from covary._data.kinds.declared import QUANTITIES, Declared, is_labelled, text_is_no_measure
from covary._data.kinds.facts import Bounds, FactSource, NumberFacts, spellings_in
from covary._data.kinds.head import first_labels, number_bounds
from covary._data.spellings import Spelling
from covary._data.table import Batch
from covary.errors import distrusts_first_rows

_ONLY_DISCRETE = [numbers.discrete]
_MARKED_NUMBERS = Spelling.NUMBER | Spelling.MARKER


@dataclass
class Inferred:
    columns: dict[str, Column] = field(default_factory=dict)
    rough: set[str] = field(default_factory=set)
    """Those called continuous without a look at whether they are discrete."""
    from_head: set[str] = field(default_factory=set)


def infer_kinds(source: FactSource, declared: Mapping[str, Declared | None], *, roughly: bool) -> Inferred:
    """Describe each named column, from the first rows where they suffice and otherwise in one pass."""
    inference = _Inference(source, declared, roughly)
    numeric: list[Column] = []
    labelled: list[str] = []
    spelt_numbers = _numbers_held_as_text(source, declared)
    for name, kind in declared.items():
        storage = "float" if name in spelt_numbers else source.storage(name)
        if kind is None and storage not in ("text", "unsupported"):
            numeric.append(Column(name, "continuous", storage))
        elif storage == "unsupported" or kind in ("identifier", "text"):
            inference.result.columns[name] = Column(
                name, "identifier" if kind == "identifier" else "text", storage
            )
        elif is_labelled(storage, kind):
            labelled.append(name)
        else:
            numeric.append(Column(name, "continuous", storage))

    undecided = inference.from_head(numeric) if numeric else []
    if undecided or labelled:
        source.prefetch(names_of(undecided), labelled)
    if undecided:
        inference.from_all_numbers(undecided)
    if labelled:
        inference.from_all_labels(labelled)

    for name in [column.name for column in numeric if column.storage in ("datetime", "float")]:
        store = source.head().table.store(name)
        if store.zone or store.span:
            inference.result.columns[name] = replace(
                inference.result.columns[name], zone=store.zone, span=store.span
            )
    return inference.result


def _numbers_held_as_text(source: FactSource, declared: Mapping[str, Declared | None]) -> set[str]:
    """The columns of text that count as numbers: by declaration, or as only a '?' or 'n/a' made them text.

    Digits with no such marker were made text on purpose, and stay so.
    """
    texts = {name: kind for name, kind in declared.items() if source.storage(name) == "text"}
    candidates = [
        name
        for name, kind in texts.items()
        if kind in QUANTITIES or (kind is None and _may_be_marked_numbers(source.head(), name))
    ]
    if not candidates:
        return set()

    spellings = dict(zip(candidates, spellings_in(source, candidates), strict=True))
    for name, spelling in spellings.items():
        if texts[name] and Spelling.WORD in spelling:
            raise text_is_no_measure(name, texts[name])
    return {name for name, spelling in spellings.items() if texts[name] or spelling == _MARKED_NUMBERS}


def _may_be_marked_numbers(head: Batch, name: str) -> bool:
    return not head.table.store(name).is_category and first_labels(head, name).spelling in _MARKED_NUMBERS


def head_proves_unordered(source: FactSource, name: str) -> bool:
    """Whether the first rows show that a text column of no declared kind cannot count as numbers.

    Only if they all spell numbers are the other rows searched, for a marker of a missing value.
    """
    head = source.head()
    if head.table.store(name).order or _numbers_held_as_text(source, {name: None}):
        return False
    return rules.kind_by_count(len(first_labels(head, name).levels()), is_ordered=False) is None


class _Inference:
    def __init__(self, source: FactSource, declared: Mapping[str, Declared | None], roughly: bool) -> None:
        self.source = source
        self.declared = declared
        self.roughly = roughly
        self.may_identify = source.library != "numpy"
        self.result = Inferred()

    def from_head(self, columns: Columns) -> list[Column]:
        """Describe the columns for which the first rows rule out every rule, and return the others.

        The one thing taken on trust is that a column which starts at an ordinary size needs no unit.
        Only a pass could show that no later value is huge. If one overflows, the call is made again.
        """
        if distrusts_first_rows.get():
            return list(columns)

        undecided = []
        for column, bounds in zip(columns, number_bounds(self.source.head(), columns), strict=True):
            declared = self.declared[column.name]
            possible = numbers.possible_rules(column, declared, bounds, self.may_identify)
            if possible and self.roughly:
                possible = self._without_identifiers(column, bounds, possible)

            is_rough = self.roughly and possible == _ONLY_DISCRETE
            if (possible and not is_rough) or not rules.is_ordinary(bounds.magnitude):
                undecided.append(column)
                continue

            self.result.from_head.add(column.name)
            if is_rough:
                self.result.rough.add(column.name)
            kind = numbers.default_kind(column.storage, declared)
            self.result.columns[column.name] = column if kind == column.kind else replace(column, kind=kind)
        return undecided

    def _without_identifiers(
        self, column: Column, bounds: Bounds, possible: list[numbers.Rule]
    ) -> list[numbers.Rule]:
        """The rules that are left by facts that cost less than a sort, if those could decide the column."""
        identifying = set(possible) - {numbers.discrete}
        if not identifying or not identifying <= {numbers.numeric_identifier, numbers.long_key}:
            return possible

        if numbers.numeric_identifier in identifying:
            if not self.source.repeats_often(column):
                return possible
            bounds = bounds._replace(repeats_often=True)
        if numbers.long_key in identifying:
            bounds = bounds._replace(ceiling=self.source.ceiling(column))
        return numbers.possible_rules(column, self.declared[column.name], bounds, self.may_identify)

    def from_all_numbers(self, columns: Columns) -> None:
        head = self.source.head()

        def describe(column: Column, facts: NumberFacts) -> Column:
            may_identify = self.may_identify and head.table.store(column.name).span is None
            return numbers.number_column(column, facts, self.declared[column.name], may_identify)

        for column in self.source.each_number_facts(columns, describe):
            self.result.columns[column.name] = column

    def from_all_labels(self, names: list[str]) -> None:
        for name, facts in zip(names, self.source.label_facts(names), strict=True):
            self.result.columns[name] = rules.label_column(
                name,
                self.source.storage(name),
                facts,
                declared=self.declared[name],
                order=self.source.head().table.store(name).order,
                may_identify=self.may_identify,
            )
