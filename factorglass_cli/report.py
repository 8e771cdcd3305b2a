"""`factorglass report`."""

from factorglass_cli.options import StorePath, StudyName


def report(name: StudyName, store: StorePath) -> None:
    """Write a study's report as one HTML file."""
