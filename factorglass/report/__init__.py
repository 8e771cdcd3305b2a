"""Reports: one HTML file that opens offline."""

from factorglass.report.blocks import Chart, Choice, Note, Section, Table
from factorglass.report.study import render

__all__ = ["Chart", "Choice", "Note", "Section", "Table", "render"]
