"""Blocks as HTML for a notebook or the report."""

from collections.abc import Iterable
from html import escape

from covary._display.blocks import Block, Formula, Grid, Heading

# Notebooks typeset whatever lies between dollar signs, unless it carries these classes.
_LITERAL = 'class="tex2jax_ignore mathjax_ignore"'


def as_html(blocks: Iterable[Block]) -> str:
    return "\n".join(map(_block_html, blocks))


def _block_html(block: Block) -> str:
    match block:
        case Heading(text):
            return f"<h4 {_LITERAL}>{escape(text)}</h4>"
        case Formula(_, latex):
            return f"<div {_LITERAL}>{_mathml(latex)}</div>"
        case Grid():
            return _grid_html(block)
    return f"<p {_LITERAL}>{escape(block)}</p>"


def _mathml(latex: str) -> str:
    """Every browser draws MathML, while only some notebooks typeset LaTeX within HTML."""
    from latex2mathml.converter import convert

    return convert(latex, display="block")


def _grid_html(grid: Grid) -> str:
    alignments = ["right" if numeric else "left" for numeric in grid.numeric_columns()]

    def row_html(tag: str, cells: Iterable[str]) -> str:
        inner = "".join(
            f'<{tag} style="text-align:{alignment}">{escape(cell)}</{tag}>'
            for cell, alignment in zip(cells, alignments, strict=True)
        )
        return f"<tr>{inner}</tr>"

    header = row_html("th", grid.header)
    body = "".join(row_html("td", cells) for cells in grid.cells())
    return f"<table {_LITERAL}><thead>{header}</thead><tbody>{body}</tbody></table>"
