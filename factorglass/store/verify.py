"""Check every file of every kept version, the inputs' too, against its checksum."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from factorglass.store.manifest import Manifest, StoredFile
from factorglass.store.store import Store

_READERS = 4


@dataclass
class Damage:
    """A file that is missing, truncated or altered."""

    name: str
    table: str
    file: StoredFile
    versions: list[int] = field(default_factory=list)
    in_latest: bool = False
    rerun: date | None = None
    """A published date whose run makes the file again."""


@dataclass
class Verdict:
    versions: int = 0
    intact: dict[tuple[str, str], bool] = field(default_factory=dict)
    """By path and checksum, so that a file which many versions share is read once."""
    damaged: dict[tuple[str, StoredFile], Damage] = field(default_factory=dict)
    manifests: dict[Path, Path | None] = field(default_factory=dict)
    """The damaged ones, each with the sound one that can replace it, if any."""


def verify_store(store: Store) -> Verdict:
    verdict = Verdict()
    for name in store.folders():
        # A run may publish meanwhile, so the latest is read first.
        latest = store.manifest(name) if store.is_sound(name) else None
        newest = None
        for manifest in _sound_versions(store, name, latest, verdict):
            _check_files(store, manifest, verdict)
            newest = manifest
        if latest is None:
            twin = store.manifest_path(name, newest.version) if newest else None
            verdict.manifests[store.manifest_path(name)] = twin
        for damage in verdict.damaged.values():
            if newest and damage.name == name and newest.version in damage.versions:
                damage.in_latest, damage.rerun = True, _date_to_rerun(newest, damage.file)
    return verdict


def _sound_versions(store: Store, name: str, latest: Manifest | None, verdict: Verdict) -> Iterator[Manifest]:
    """Oldest first. `latest.json` stands in for its twin if that is damaged."""
    for version in sorted({*store.versions(name), *([latest.version] if latest else [])}):
        verdict.versions += 1
        if store.is_sound(name, version):
            yield store.manifest(name, version)
        elif latest and latest.version == version:
            verdict.manifests[store.manifest_path(name, version)] = store.manifest_path(name)
            yield latest
        else:
            verdict.manifests[store.manifest_path(name, version)] = None


def _check_files(store: Store, manifest: Manifest, verdict: Verdict) -> None:
    unseen = {(file.path, file.sha256): file for _, file in manifest.files()}
    unseen = {key: file for key, file in unseen.items() if key not in verdict.intact}
    with ThreadPoolExecutor(_READERS) as readers:
        verdict.intact |= zip(unseen, readers.map(store.is_intact, unseen.values()), strict=True)
    for table, file in manifest.files():
        if not verdict.intact[file.path, file.sha256]:
            damage = verdict.damaged.setdefault((manifest.name, file), Damage(manifest.name, table, file))
            damage.versions.append(manifest.version)


def _date_to_rerun(latest: Manifest, file: StoredFile) -> date | None:
    if file.date in latest.dates:
        return file.date
    # A window may be dated before the study's first date, and is made again for any date that it scores.
    of_window = {entry for entry, model in latest.models.items() if model.date == file.date}
    users = (day for day, record in latest.dates.items() if of_window.intersection(record.forecast))
    return next(users, max(latest.dates, default=None))
