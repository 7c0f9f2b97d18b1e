"""Filling the templates, in Jinja's sandbox."""

import re
import traceback
from functools import lru_cache
from pathlib import Path

from jinja2 import (
    BaseLoader,
    ChoiceLoader,
    Environment,
    FileSystemLoader,
    PackageLoader,
    PrefixLoader,
    StrictUndefined,
)
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup, escape

from studyspec.audit.reports.document import Report
from studyspec.audit.reports.fonts import faces
from studyspec.errors import InputError

_FONTS = "/* fonts */"
_TYPOGRAPHY = {
    r"`([^`]+)`": r"<i>\1</i>",
    r"\b[0-9a-f]{64}\b": r'<span class="hash">\g<0></span>',
    r"\b(E\d[ab]?-[A-Z]+|Niño-3\.4|\d{4}-\d\d|\d+–\d+)\b": r'<span class="unbroken">\1</span>',
    r"(?<=\w)&#39;(?=s\b)": "’",
}


_LOADER = PackageLoader("studyspec.templates", "")


def to_html(report: Report, templates: Path | None = None) -> str:
    """A file in `templates` replaces the built-in one of its name, which remains as `default/NAME`."""
    if templates is None:
        return _render(report, _environment(_LOADER))
    check_templates(templates)
    loader = ChoiceLoader([FileSystemLoader(templates), _LOADER, PrefixLoader({"default": _LOADER})])
    try:
        return _render(report, _environment(loader))
    except Exception as error:  # a template can raise anything
        raise InputError(f"{_place(error, templates)}: {error}. Correct the template.") from None


def check_templates(folder: Path) -> None:
    known = [name for name in _LOADER.list_templates() if _is_template(name)]
    if not any((folder / name).is_file() for name in known):
        raise InputError(f"--templates: {folder} must be a folder with one of {', '.join(known)}.")


def _is_template(name: str) -> bool:
    return name.endswith((".html", ".css"))


@lru_cache(maxsize=1)
def _environment(loader: BaseLoader) -> Environment:
    environment = ImmutableSandboxedEnvironment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["prose"] = _prose
    return environment


def _render(report: Report, environment: Environment) -> str:
    # The fonts depend on the page's characters, so they go in last.
    page = environment.get_template("report.html").render(report=report, fonts=_FONTS)
    fonts = environment.get_template("fonts.css").render(faces=faces(page))
    return page.replace(f"<style>{_FONTS}", f"<style>{fonts}", 1)


def _prose(text: object) -> Markup:
    marked = str(escape(text))
    for pattern, markup in _TYPOGRAPHY.items():
        marked = re.sub(pattern, markup, marked)
    return Markup(marked)


def _place(error: Exception, folder: Path) -> str:
    """Jinja writes a template's file and line into the traceback."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_template(frame.filename)]
    return f"{frames[-1].filename}:{frames[-1].lineno}" if frames else str(folder)
