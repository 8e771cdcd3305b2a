"""The last stage: a published study's report."""

from pathlib import Path

from factorglass.report.file import refresh_report
from factorglass.store.reader import StoreReader
from tasks.prefect_task import stored_task


@stored_task(name="report")
def write_report(store_root: Path, name: str) -> Path:
    """Write the report of the study's latest version, unless it is current."""
    return refresh_report(StoreReader(store_root).published(name))
