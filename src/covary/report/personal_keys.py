"""Tell a column whose values point to a person, however often they repeat."""

import re

from covary._data.column import Column
from covary._data.kinds.identifiers import words_of
from covary._summaries.distribution import Distribution

_PERSONAL_VALUE = re.compile(
    r"""[^@\s]+@[^@\s]+\.\w{2,}                              # e-mail address
    | ^\d{3}[- ]\d{2,3}[- ]\d{3,4}$                          # national, health or telephone number
    | ^\d{3}\.\d{3}\.\d{3}-\d\d$ | ^\d{6}(\d\d)?-\d{4}$      # Brazilian and Nordic personal numbers
    | ^[A-Z]{2}(\ ?\d\d){3}\ ?[A-D]$                         # British national insurance number
    | ^(\+\d|\(\d{2,5}\))[\d ()-]{7,}$                       # telephone number
    | ^[A-Z]{2}\d\d(\ ?[A-Z\d]{4}){3,7}\ ?[A-Z\d]{0,3}$      # IBAN
    | ^(\d{4}[- ]?){3}\d{4}$                                 # payment card
    | ^(\d{1,3}\.){3}\d{1,3}$                                # IP address
    | ^[\da-fA-F]{8}(-?[\da-fA-F]{4}){3}-?[\da-fA-F]{12,}$   # UUID or hash
    """,
    re.VERBOSE,
)
_MOST_READ = 200
_LONGEST_READ = 120
_LEAST_PERSONAL_SHARE = 0.1

_CONTACT = re.compile(
    r".*(e?mail|phone|fax|addr(ess)?|passport|iban|(sur|first|last|full|given|family|user)name|login)"
    r"|ssn|sin|nino|nin|bsn|cpf|dni|pesel|aadhaar|mrn|nhs|ip|tel|mobile|name|socialsecurity|nationalinsurance"
)
_PERSON = re.compile(
    r".*(person|patient|subj(ect)?|participant|respondent|customer|client|user|member|employee|worker|staff"
    r"|student|pupil|child|mother|father|household|applicant|donor|owner|holder|driver|doctor|physician"
    r"|surgeon|nurse|teacher|manager|agent|contact|sender|recipient|account|acct|card|licen[cs]e|national|tax)"
)
_THING = re.compile(
    r"(store|shop|branch|site|school|hospital|clinic|ward|cent(er|re)|firm|company|team|department|dept"
    r"|region|state|county|district|country|city|zone|area|station|location|route|product|item|brand|model"
    r"|category|type|class|group|status|plan|campaign|channel|batch|lot|plot|block|machine|sensor|study)"
)
_KEY_ENDINGS = ("id", "pid", "uid", "uuid", "guid", "key")
_NAME_ENDINGS = ("no", "nr", "num", "number", "code", "ref", "name", "hash")
_FEWEST_PEOPLE = 8
"""With fewer levels, a column named 'customer' holds kinds of customer."""
_LEAST_CONTACT_NUMBER = 10_000
"""Smaller numbers under 'email' or 'phone' are counts or flags."""
_SHORTEST_CONTACT = 7
"""Two shorter labels under 'email' or 'phone' are yes and no."""


def is_personal_key(column: Column, distribution: Distribution) -> bool:
    """By the look of its values, or by its name where the values allow that reading."""
    if column.storage == "text":
        return _look_personal(column) or _is_named_as_personal(column, distribution)
    are_whole = column.storage in ("integer", "float") and distribution.whole
    return are_whole and not column.is_flag and _is_named_as_personal(column, distribution)


def _look_personal(column: Column) -> bool:
    levels = column.levels[:: len(column.levels) // _MOST_READ + 1]
    matches = sum(bool(_PERSONAL_VALUE.search(str(level)[:_LONGEST_READ].strip())) for level in levels)
    return matches > _LEAST_PERSONAL_SHARE * len(levels)


def _is_named_as_personal(column: Column, distribution: Distribution) -> bool:
    words = words_of(column.name)
    name = "".join(words)
    stems = [name.removesuffix(ending) for ending in (*_KEY_ENDINGS, *_NAME_ENDINGS) if name.endswith(ending)]
    if any(_PERSON.fullmatch(stem) or _CONTACT.fullmatch(stem) for stem in stems):
        is_small_count = column.has_numbers and distribution.high < _FEWEST_PEOPLE  # As 'child_no' is.
        return column.storage == "text" or name.endswith(_KEY_ENDINGS) or not is_small_count
    if words and words[-1] in _KEY_ENDINGS:
        return not _THING.fullmatch("".join(words[-2:-1]))
    if _CONTACT.fullmatch(name) or (words and _CONTACT.fullmatch(words[-1]) and words[-1] != "name"):
        return _may_be_contacts(column, distribution)
    return (
        column.kind == "nominal" and distribution.distinct >= _FEWEST_PEOPLE and bool(_PERSON.fullmatch(name))
    )


def _may_be_contacts(column: Column, distribution: Distribution) -> bool:
    if column.storage == "text":
        return len(column.levels) > 2 or any(len(str(level)) >= _SHORTEST_CONTACT for level in column.levels)
    greatest = max(column.levels) if column.labelled and column.levels else distribution.high  # type: ignore[type-var]
    return bool(greatest >= _LEAST_CONTACT_NUMBER)  # type: ignore[operator]
