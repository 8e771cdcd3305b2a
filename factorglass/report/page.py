"""Sections as one HTML page that holds its own scripts and styles."""

import base64
import importlib.util
import zlib
from collections.abc import Sequence
from pathlib import Path

import jinja2
import orjson
from markupsafe import Markup

from factorglass.figures.style import CONFIG, FONT, Figure
from factorglass.report.blocks import Section

_ASSETS = Path(__file__).parent / "assets"
SIMULATED = (
    "Simulated market. These stocks, prices and results are made up, and say nothing about any real market."
)


def page(
    title: str,
    facts: Sequence[str],
    finding: str,
    sections: Sequence[Section],
    *,
    simulated: bool,
    edition: str = "",
) -> str:
    """`facts` go under the title. `edition` is written near the top of the file."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    figures = _Figures()
    templates.filters |= {"place": figures.place, "kind": lambda block: type(block).__name__}
    return templates.get_template("page.html").render(
        title=title,
        facts=facts,
        finding=finding,
        sections=sections,
        simulated=SIMULATED * simulated,
        edition=edition,
        packed=figures.packed,
        css=Markup(stylesheet()),
        script=_trusted(_ASSETS / "page.js"),
        plotly=_trusted(plotly_script()),
    )


def save_page(path: Path, page: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")
    return path


class _Figures:
    """A page's figures, kept in one compressed block: they repeat their dates and their theme many times."""

    def __init__(self) -> None:
        self._figures: list[Figure] = []

    def place(self, figure: Figure) -> int:
        self._figures.append(figure)
        return len(self._figures) - 1

    def packed(self) -> str:
        text = orjson.dumps({"figures": self._figures, "config": CONFIG}, option=orjson.OPT_SERIALIZE_NUMPY)
        return base64.b64encode(zlib.compress(text, 3)).decode()


def _trusted(path: Path) -> Markup:
    return Markup(path.read_text(encoding="utf-8"))


def stylesheet() -> str:
    return f":root {{ --font: {FONT}; }}\n" + (_ASSETS / "page.css").read_text(encoding="utf-8")


def plotly_script() -> Path:
    spec = importlib.util.find_spec("plotly")  # found without importing it
    assert spec and spec.origin
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"
