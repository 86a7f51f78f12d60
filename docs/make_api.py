"""Write api.md from the public functions' signatures and docstrings."""

import inspect
import re
import textwrap
from pathlib import Path

import covary as cv

PAGE = Path(__file__).with_name("api.md")
SECTIONS = {
    "The whole job": ["analyze", "read", "inspect", "scan"],
    "Describe": ["profile", "outliers"],
    "Relate": ["correlate", "covariance", "associate", "information", "autocorrelate", "canonical", "pca"],
    "Prepare": ["normalize", "discretize", "prepare", "rank", "select"],
    "Model": ["regress", "conditioning", "score"],
    "Compare records": ["distances", "nearest", "similarity"],
}
CLASSES = ["Analysis", "Recipe", "Model"]


def call(name, function):
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
    return name + str(inspect.Signature([p for p in parameters if p.name != "self"]))


def entry(name, function):
    text, _, example = inspect.getdoc(function).partition("Example:\n")
    purpose, _, options = text.partition("Args:\n")
    signature = textwrap.fill(call(name, function), 100, subsequent_indent="    ")
    parts = [f"### {name}", f"```text\n{signature}\n```", purpose.strip()]
    if described := re.findall(r"^    (\w[\w, ]*): (.*(?:\n {8}.*)*)", options, re.MULTILINE):
        parts.append("\n".join(f"- `{option}`: {' '.join(meaning.split())}" for option, meaning in described))
    if example:
        parts.append(f"```pycon\n{textwrap.dedent(example).strip()}\n```")
    return "\n\n".join(parts)


def methods(name):
    owner = getattr(cv, name)
    own = [
        method
        for method in vars(owner)
        if not method.startswith("_") and inspect.isroutine(getattr(owner, method))
    ]
    documented = [
        method for method in own if getattr(owner, method).__doc__ and callable(getattr(owner, method))
    ]
    return [entry(f"{name}.{method}", getattr(owner, method)) for method in documented]


def page():
    parts = [
        "# API reference",
        "Made from the docstrings by `python docs/make_api.py`. "
        "[Tables and results](tables.md) has the rules that every function shares.",
    ]
    for title, names in SECTIONS.items():
        parts += [f"## {title}", *(entry(name, getattr(cv, name)) for name in names)]
    parts += ["## Methods of results", *(text for name in CLASSES for text in methods(name))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
