"""The typefaces that matplotlib ships, cut down to a report's characters and embedded in it."""

import base64
import io
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import matplotlib
from fontTools import subset
from fontTools.ttLib import TTFont

_FILES = {
    ("STIXGeneral", "normal", "normal"): "STIXGeneral.ttf",
    ("STIXGeneral", "bold", "normal"): "STIXGeneralBol.ttf",
    ("STIXGeneral", "normal", "italic"): "STIXGeneralItalic.ttf",
    ("STIXGeneral", "bold", "italic"): "STIXGeneralBolIta.ttf",
    ("Report Mono", "normal", "normal"): "DejaVuSansMono.ttf",
}
_ALWAYS = frozenset([*map(chr, range(32, 127)), *"\N{NO-BREAK SPACE}‐–—−•·°ñ→…†‘’“”×Δ"])


@dataclass(frozen=True)
class Face:
    family: str
    weight: str
    style: str
    url: str


def faces(text: str) -> list[Face]:
    characters = "".join(sorted(_ALWAYS.union(text)))
    return [Face(*face, _embedded(file, characters)) for face, file in _FILES.items()]


@lru_cache(maxsize=len(_FILES))
def _embedded(file: str, characters: str) -> str:
    font = TTFont(Path(matplotlib.get_data_path(), "fonts", "ttf", file), recalcTimestamp=False, lazy=True)
    options = subset.Options(layout_features=["kern"], hinting=False, notdef_outline=True, name_IDs=["*"])
    options.drop_tables += ["FFTM", "GSUB"]
    subsetter, data = subset.Subsetter(options), io.BytesIO()
    subsetter.populate(text=characters)
    with font:
        subsetter.subset(font)
        font.save(data)
    return f"data:font/ttf;base64,{base64.b64encode(data.getvalue()).decode()}"
