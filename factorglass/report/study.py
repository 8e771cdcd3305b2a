"""A published study's report."""

import importlib
import importlib.util

from factorglass.report.blocks import Section
from factorglass.report.page import page
from factorglass.store.reader import Published

_SECTIONS = ("alpha", "mining")


def render(study: Published, edition: str = "") -> str:
    """The report as one HTML page."""
    sections: list[Section] = []
    for name in _SECTIONS:
        module = f"factorglass.report.sections.{name}"
        if importlib.util.find_spec(module):
            sections += importlib.import_module(module).sections(study)
    manifest = study.manifest
    return page(manifest.name, [], "", sections, simulated=manifest.simulated, edition=edition)
