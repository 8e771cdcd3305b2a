"""Explanations of a published study: `open_study(store, name).explain(date)`."""

from factorglass.inspection.study import Study, open_study

__all__ = ["Study", "open_study"]
