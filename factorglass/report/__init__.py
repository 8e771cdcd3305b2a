"""Reports: one HTML file that opens offline."""

from factorglass.report.blocks import Chart, Choice, Note, Section, Table
from factorglass.store.reader import Published

__all__ = ["Chart", "Choice", "Note", "Section", "Table", "render"]


def render(study: Published) -> str:
    """A study's report as one HTML page."""
    from factorglass.report.study import study_page  # brings in SciPy, which the explorer starts without

    return study_page(study)
