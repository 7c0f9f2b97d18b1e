"""A figure with its legend and tier on one SVG sheet, for use outside the report."""

import re
import textwrap
from collections.abc import Iterator
from xml.sax.saxutils import escape

from studyspec.audit.reports.charts.canvas import WIDTH
from studyspec.audit.reports.document import Figure, Node, Tree

Strip = tuple[str, float]  # SVG, and the height that it takes

_PAGE, _LINE, _CHARACTER_WIDTH = 3 * WIDTH, 11, 3.8


def sheet(figure: Figure | Tree, label: str) -> str:
    width = min(_PAGE, sum(panel.width for panel in figure.panels)) if isinstance(figure, Figure) else _PAGE
    strips = (
        [*_panels(figure), *_legend(figure)] if isinstance(figure, Figure) else [*map(_node, figure.nodes)]
    )
    strips += [(_text(line), _LINE) for line in textwrap.wrap(label, int(width / _CHARACTER_WIDTH))]
    body, height = [], 0.0
    for svg, taken in strips:
        body.append(_moved(svg, 0, height))
        height += taken
    title, caption = (escape(text.replace("`", "")) for text in (figure.title, figure.caption))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}pt" height="{height:g}pt" '
        f'viewBox="0 0 {width:g} {height:g}" font-family="STIXGeneral, serif" font-size="8">'
        f"<title>{title}</title><desc>{caption}</desc>{''.join(body)}</svg>\n"
    )


def _panels(figure: Figure) -> Iterator[Strip]:
    per_row = int(_PAGE // figure.panels[0].width)
    for start in range(0, len(figure.panels), per_row):
        row = figure.panels[start : start + per_row]
        unitless = (re.sub(r'(width|height)="([\d.]+)pt"', r'\1="\2"', one.svg, count=2) for one in row)
        moved = (_moved(svg, row[0].width * column, 0) for column, svg in enumerate(unitless))
        yield "".join(moved), max(panel.height for panel in row)


def _legend(figure: Figure) -> Iterator[Strip]:
    for name, style in figure.legend.items():
        dashes = " ".join(map(str, style.dashes)) or "none"
        yield (
            f'<path d="M4 5H20" stroke="{style.colour}" stroke-dasharray="{dashes}"/>{_text(name, 24)}',
            _LINE,
        )


def _node(node: Node) -> Strip:
    asked = textwrap.wrap(node.contest.replace("`", ""), int(_PAGE / _CHARACTER_WIDTH))
    lines = [_text(f"{node.name}: {node.status}", bold=node.reached), *map(_text, asked)]
    lines += [
        f'<path d="M8 -2V5H20" fill="none" stroke="black" stroke-width="{1.2 if branch.taken else 0.3}"/>'
        + _text(f"{branch.outcomes} → {branch.target}", 24, bold=branch.taken)
        for branch in node.branches
    ]
    return "".join(_moved(line, 0, _LINE * n) for n, line in enumerate(lines)), _LINE * (len(lines) + 0.5)


def _moved(svg: str, x: float, y: float) -> str:
    return f'<g transform="translate({x:g} {y:g})">{svg}</g>'


def _text(text: str, x: int = 4, *, bold: bool = False) -> str:
    return f'<text x="{x}" y="8" font-weight="{"bold" if bold else "normal"}">{escape(text)}</text>'
