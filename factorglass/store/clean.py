"""Remove old versions, and whatever no kept version uses."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from factorglass.errors import StoreError
from factorglass.store.manifest import INPUTS
from factorglass.store.store import Store

# Only files that a store names itself are ever removed.
_OUR_NAMES = re.compile(r"[0-9a-f]{64}\.[a-z]+|[0-9a-f]{32}\.partial")


@dataclass
class _Used:
    manifests: set[Path] = field(default_factory=set)
    snapshots: set[int] = field(default_factory=set)
    keys: set[str] = field(default_factory=set)
    objects: set[str] = field(default_factory=set)

    def add(self, store: Store, name: str, version: int | None) -> None:
        if not store.is_sound(name, version):
            raise StoreError(
                f"Nothing was removed, because {store.manifest_path(name, version)} is damaged. "
                "`factorglass verify` says how to mend it."
            )
        manifest = store.manifest(name, version)
        self.manifests.add(store.manifest_path(name, manifest.version))
        self.snapshots.add(manifest.inputs_version or 0)
        self.keys.update(manifest.artifacts.values())
        self.objects.update(file.path for _, file in manifest.files())


@dataclass(frozen=True)
class Unused:
    versions: list[Path]
    files: list[Path]
    size: int


def find_unused(store: Store, keep: int) -> Unused:
    """Kept are each name's `keep` newest versions, its pinned ones, the inputs that those were made from,
    and the work behind them. The caller has the store alone."""
    used = _Used()
    names = sorted(store.folders(), key=lambda name: name == INPUTS)  # the studies say which inputs to keep
    for name in names:
        versions = store.versions(name)
        needed = used.snapshots.copy() if name == INPUTS else set()
        for version in versions:
            pinned = store.manifest_path(name, version).with_suffix(".keep").exists()
            if pinned or version in needed or version in versions[-keep:]:
                used.add(store, name, version)
        if store.manifest_path(name).exists():
            used.add(store, name, None)
    for key in used.keys:
        used.objects.update(file.path for file in (store.recorded(key) or {}).values())
    manifests = [store.manifest_path(name, version) for name in names for version in store.versions(name)]
    old = [path for path in manifests if path not in used.manifests]
    files = [
        *(path for path in _ours(store, "artifacts/*/*") if path.stem not in used.keys),
        *(
            path
            for path in _ours(store, "objects/*/*")
            if f"objects/{path.parent.name}/{path.name}" not in used.objects
        ),
        *_ours(store, "tmp/*"),
    ]
    return Unused(old, files, sum(path.stat().st_size for path in (*old, *files)))


def _ours(store: Store, pattern: str) -> list[Path]:
    return [path for path in store.root.glob(pattern) if _OUR_NAMES.fullmatch(path.name)]


def remove(unused: Unused) -> None:
    """Whatever points at a file goes before the file, so the store is sound wherever this is cut short."""
    # A study's versions point at the inputs' too.
    versions = sorted(unused.versions, key=lambda path: path.parents[1].name == INPUTS)
    for path in (*versions, *unused.files):
        path.unlink(missing_ok=True)
