"""A figure's panels, legend and tier on one SVG sheet, for use outside the report."""

import re
import textwrap
from collections.abc import Iterator
from xml.sax.saxutils import escape

from studyspec.audit.reports.charts.canvas import WIDTH
from studyspec.audit.reports.document import Figure

_PER_ROW, _LINE, _CHARACTERS_PER_PANEL = 3, 11, 42


def sheet(figure: Figure, label: str) -> str:
    parts, top = [], 0.0
    for start in range(0, len(figure.panels), _PER_ROW):
        row = [panel.svg for panel in figure.panels[start : start + _PER_ROW]]
        parts += [_placed(svg, WIDTH * column, top) for column, svg in enumerate(row)]
        top += max(map(_height, row))
    columns = min(_PER_ROW, len(figure.panels))
    lines = [*_legend(figure), *map(_text, textwrap.wrap(label, _CHARACTERS_PER_PANEL * columns))]
    parts += [
        f'<g transform="translate(4 {top + _LINE * n:g})">{line}</g>' for n, line in enumerate(lines, 1)
    ]
    title, caption = (escape(text.replace("`", "")) for text in (figure.title, figure.caption))
    width, height = WIDTH * columns, top + _LINE * (len(lines) + 0.5)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height:g}pt" '
        f'viewBox="0 0 {width} {height:g}" font-family="STIXGeneral, Times New Roman, serif" font-size="8">'
        f"<title>{title}</title><desc>{caption}</desc>{''.join(parts)}</svg>\n"
    )


def _height(svg: str) -> float:
    return float(re.findall(r'height="([\d.]+)pt"', svg)[0])


def _placed(svg: str, x: float, y: float) -> str:
    unitless = re.sub(r'(width|height)="([\d.]+)pt"', r'\1="\2"', svg, count=2)
    return f'<g transform="translate({x:g} {y:g})">{unitless}</g>'


def _legend(figure: Figure) -> Iterator[str]:
    for name, style in figure.legend.items():
        dashes = " ".join(map(str, style.dashes)) or "none"
        yield f'<path d="M0 -3H16" stroke="{style.colour}" stroke-dasharray="{dashes}"/>{_text(name, 20)}'


def _text(text: str, x: int = 0) -> str:
    return f'<text x="{x}">{escape(text)}</text>'
