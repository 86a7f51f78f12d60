"""Write api.md from the public functions' and classes' signatures and docstrings."""

import inspect
import re
import textwrap
from pathlib import Path

import covary as cv

PAGE = Path(__file__).with_name("api.md")
SECTIONS = {
    "The whole job": ["analyze", "read", "inspect", "scan"],
    "Describe": ["profile", "outliers", "drift"],
    "Relate": ["correlate", "covariance", "associate", "information", "autocorrelate", "canonical", "pca"],
    "Prepare": ["normalize", "discretize", "prepare", "rank", "select"],
    "Model": ["compare", "regress", "table", "additive", "segments", "survival", "conditioning", "score"],
    "Compare records": ["distances", "nearest", "similarity"],
}
ERRORS = ["CovaryError", "CovaryWarning"]
RESULTS = ["Result", *(name for name in cv.__all__ if name[0].isupper() and name not in ["Result", *ERRORS])]

HEADING = re.compile(r"^(Args|Attributes|Returns|Example):\n", re.MULTILINE)
ITEM = re.compile(r"^(\w[\w, ]*): (.*(?:\n {4}.*)*)", re.MULTILINE)


def docstring_sections(subject):
    """A docstring by its headings. The text before the first is under "Summary"."""
    summary, *rest = HEADING.split(inspect.cleandoc(subject.__doc__ or ""))
    texts = [textwrap.dedent(text).strip() for text in rest[1::2]]
    return {"Summary": summary.strip(), **dict(zip(rest[::2], texts, strict=True))}


def items(section):
    """Each `name: meaning` of an Args or Attributes section."""
    return {name: " ".join(meaning.split()) for name, meaning in ITEM.findall(section)}


def own_classes(owner):
    """A result and its bases, from the first down, without `Result`, which has its own entry."""
    if owner is cv.Result or not issubclass(owner, cv.Result):
        return [owner]
    return [base for base in reversed(owner.__mro__) if issubclass(base, cv.Result) and base is not cv.Result]


def attributes(owner):
    described = {}
    for base in own_classes(owner):
        described |= items(docstring_sections(base).get("Attributes", ""))
    return described


def methods(owner):
    """A result's public methods. The records that results hand out are only for reading."""
    if not issubclass(owner, cv.Result):
        return {}
    names = dict.fromkeys(name for base in own_classes(owner) for name in vars(base) if name[0] != "_")
    members = {name: getattr(owner, name, None) for name in names}
    return {
        name: member
        for name, member in members.items()
        if inspect.isfunction(member) or inspect.ismethod(member)
    }


def call(name, function):
    parameters = inspect.signature(function).parameters.values()
    bare = [
        parameter.replace(annotation=parameter.empty) for parameter in parameters if parameter.name != "self"
    ]
    return name + str(inspect.Signature(bare))


def returned_classes(function):
    """Links to the result classes in a function's return type."""
    annotation = str(inspect.signature(function).return_annotation)
    names = dict.fromkeys(name for name in re.findall(r"\w+", annotation) if name in RESULTS)
    return ", ".join(f"[{name}](#{anchor(name)})" for name in names)


def anchor(name):
    """A class whose name is also a function's has the second heading of that name."""
    return f"{name.lower()}-1" if name.lower() in cv.__all__ else name.lower()


def bullets(described):
    return "\n".join(f"- `{name}`: {meaning}" for name, meaning in described.items())


def function_entry(name, function, level="###"):
    sections = docstring_sections(function)
    signature = textwrap.fill(call(name, function), 100, subsequent_indent="    ")
    parts = [f"{level} {name}", f"```text\n{signature}\n```", sections["Summary"]]
    if "Args" in sections:
        parts.append(bullets(items(sections["Args"])))
    if "Returns" in sections:
        links = returned_classes(function)
        see = f" See {links}." if links else ""
        parts.append(f"**Returns:** {' '.join(sections['Returns'].split())}{see}")
    if "Example" in sections:
        parts.append(f"```pycon\n{sections['Example']}\n```")
    return "\n\n".join(parts)


def class_entry(name):
    owner = getattr(cv, name)
    sections = docstring_sections(owner)
    parts = [f"### {name}", sections["Summary"], bullets(attributes(owner))]
    if "Example" in sections:
        parts.append(f"```pycon\n{sections['Example']}\n```")

    brief = {}
    detailed = []
    for method, function in methods(owner).items():
        sections = docstring_sections(function)
        if "Args" in sections:
            detailed.append(function_entry(f"{name}.{method}", function, "####"))
        else:
            brief[call(f".{method}", function)] = " ".join(
                f"{sections['Summary']} {sections.get('Returns', '')}".split()
            )
    return "\n\n".join(filter(None, [*parts, bullets(brief), *detailed]))


def page():
    parts = [
        "# API reference",
        "Made from the docstrings by `python docs/make_api.py`. "
        "[Tables and results](tables.md) has the rules that every function shares.",
    ]
    for title, names in SECTIONS.items():
        parts += [f"## {title}", *(function_entry(name, getattr(cv, name)) for name in names)]
    parts += ["## Results", *map(class_entry, RESULTS)]
    parts += ["## Errors", *map(class_entry, ERRORS)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
