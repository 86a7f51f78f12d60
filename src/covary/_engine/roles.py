"""Checks of the columns that options name: the target, the groups, the weights and their like."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from covary._engine.choosing import role_name
from covary._engine.source import Source
from covary.errors import CovaryError
from covary.messages import Option

NamesByKeyword: TypeAlias = Mapping[str, Iterable[str | None]]


def required_name(source: Source, keyword: str, label: object) -> str:
    """The name of the one column that this option must give."""
    name = role_name(source, keyword, label)
    if name is None:
        raise CovaryError(
            "{option} must name a column.", code="option_required", option=Option(keyword, bare=True)
        )
    return name


def check_one_role_each(roles: NamesByKeyword) -> None:
    """Refuse a column that two of these options name."""
    keyword_of: dict[str, str] = {}
    for keyword, names in roles.items():
        for name in names:
            if name is not None and keyword_of.setdefault(name, keyword) != keyword:
                raise CovaryError(
                    "{column!r} is named in both {first} and {second}, and can have only one role. "
                    "Take it out of {second}.",
                    code="two_roles",
                    column=name,
                    first=Option(keyword_of[name], bare=True),
                    second=Option(keyword, bare=True),
                )


def check_not_the_target(target: str | None, roles: NamesByKeyword) -> None:
    """Refuse an option that names the target. The options may share other columns."""
    for keyword, names in roles.items():
        check_one_role_each({"target": [target], keyword: names})


def constant_target(name: str, where: str = " in the usable rows") -> CovaryError:
    return CovaryError(
        "The target {column!r} is constant{where}, so there is nothing to explain. Choose one that varies.",
        code="constant_target",
        column=name,
        where=where,
    )
