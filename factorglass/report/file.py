"""The report that a store keeps beside each study."""

from pathlib import Path

from factorglass.report.study import study_page
from factorglass.store.identity import digest, source_digest
from factorglass.store.reader import Published

_HEAD_BYTES = 512


def refresh_report(study: Published) -> Path:
    """Write the study's report, unless this very code has already written it for this version."""
    manifest, here = study.manifest, Path(__file__).parent
    assets = [file.read_text(encoding="utf-8") for file in sorted((here / "assets").iterdir())]
    code = source_digest([here, here.parent / "figures", here.parent / "evaluation"])
    edition = digest(manifest.version, manifest.published_at, code, assets)
    path = study.store.report_path(manifest.name)
    if edition.encode() not in _head(path):
        study.store.write(path, study_page(study, edition).encode())
    return path


def _head(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)
