"""A store's folder. Every file is written whole and then renamed, so that nobody sees half of one."""

import hashlib
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from pathlib import Path

import orjson
from pydantic import TypeAdapter, ValidationError

from factorglass.errors import SettingsError, StoreError, nearest
from factorglass.store.manifest import FORMAT, NAME_PATTERN, Artifact, Manifest, StoredFile

_MARKER = "factorglass.json"
_FOLDERS = ("objects", "artifacts", "published", "locks", "tmp", "reports")
_ARTIFACT = TypeAdapter(Artifact)


class Store:
    """Opening one writes nothing; `create` does."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = Path(root).expanduser().resolve()
        if self.root.is_file():
            raise StoreError(f"{self.root} is a file, and a store is a folder.")
        foreign = [folder for folder in _FOLDERS if (self.root / folder).exists()]
        if self.exists:
            _read_json(self.root / _MARKER)
        elif foreign:
            raise StoreError(f"{self.root} has a folder `{foreign[0]}` but no {_MARKER}, so it is no store.")

    @property
    def exists(self) -> bool:
        return (self.root / _MARKER).is_file()

    def require(self) -> None:
        if not self.exists:
            raise StoreError(
                f"There is no store at {self.root}. `factorglass ingest` or `run --data` makes one."
            )

    def create(self) -> None:
        if not self.exists:
            self._write(self.root / _MARKER, orjson.dumps({"format": FORMAT}), self.root)

    def write(self, path: Path, data: bytes) -> None:
        """Replace the file at `path`, inside the store, in one step."""
        self._write(path, data, self.root / "tmp")

    @staticmethod
    def _write(path: Path, data: bytes, scratch: Path) -> None:
        scratch.mkdir(parents=True, exist_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = scratch / f"{uuid.uuid4().hex}.partial"
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def put(
        self, data: bytes, suffix: str, *, rows: int | None = None, day: date | None = None
    ) -> StoredFile:
        """Store bytes under their own checksum. Storing them again mends a damaged copy."""
        checksum = hashlib.sha256(data).hexdigest()
        file = StoredFile(
            path=f"objects/{checksum[:2]}/{checksum}.{suffix}", sha256=checksum, rows=rows, date=day
        )
        if not self.is_intact(file):
            self.write(self.path(file), data)
        return file

    def path(self, file: StoredFile) -> Path:
        return self.root / file.path

    def is_intact(self, file: StoredFile) -> bool:
        try:
            with self.path(file).open("rb") as opened:
                return hashlib.file_digest(opened, "sha256").hexdigest() == file.sha256
        except FileNotFoundError:
            return False

    def record_path(self, key: str) -> Path:
        return self.root / "artifacts" / key[:2] / f"{key}.json"

    def record(self, key: str, artifact: Artifact) -> None:
        """Note that the work with this identity is done."""
        self.write(self.record_path(key), _ARTIFACT.dump_json(artifact, exclude_none=True))

    def recorded(self, key: str) -> Artifact | None:
        """The files that this work made, without a look at them. A damaged record counts as none."""
        try:
            return _ARTIFACT.validate_json(self.record_path(key).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def find(self, key: str) -> Artifact | None:
        """The files that this work made, if it is done and they are all intact."""
        artifact = self.recorded(key)
        return artifact if artifact and all(map(self.is_intact, artifact.values())) else None

    def folder_of(self, name: str) -> Path:
        if not re.fullmatch(NAME_PATTERN, name):
            raise SettingsError(
                f"{name!r} can't be a study's name. Use up to 100 letters, digits and `._+-`."
            )
        return self.root / "published" / name

    def names(self) -> list[str]:
        return sorted(path.parent.name for path in self.root.glob("published/*/latest.json"))

    def versions(self, name: str) -> list[int]:
        return sorted(int(path.stem) for path in self.folder_of(name).glob("versions/[0-9]*.json"))

    def manifest_path(self, name: str, version: int | None = None) -> Path:
        return self.folder_of(name) / ("latest.json" if version is None else f"versions/{version}.json")

    def latest(self, name: str) -> Manifest | None:
        return self.manifest(name) if self.manifest_path(name).is_file() else None

    def manifest(self, name: str, version: int | None = None) -> Manifest:
        """A published version; the latest unless one is named."""
        path = self.manifest_path(name, version)
        if not path.is_file():
            self.require()
            if name not in self.names():
                raise StoreError(
                    f"Nothing is published as {name!r} in {self.root}. {nearest(name, self.names())}"
                )
            kept = ", ".join(map(str, self.versions(name)[-10:]))
            raise StoreError(f"{name!r} has no version {version}. Its newest versions: {kept}.")
        try:
            return Manifest.model_validate(_read_json(path))
        except ValidationError as error:
            raise StoreError(f"{path} is damaged: {error.errors()[0]['msg']}.") from None

    def publish(self, manifest: Manifest) -> Manifest:
        """Make `manifest` the next version of its name. The caller holds `publishing`."""
        version = max(self.versions(manifest.name), default=0) + 1
        stamped = manifest.model_copy(update={"version": version, "published_at": datetime.now(UTC)})
        document = stamped.model_dump_json().encode()
        self.write(self.manifest_path(manifest.name, version), document)
        self.write(self.manifest_path(manifest.name), document)
        return stamped

    @contextmanager
    def publishing(self, name: str) -> Iterator[None]:
        """One writer of a name at a time. The system frees the lock if its holder dies."""
        from filelock import FileLock  # readers never pay for this import

        self.create()
        with FileLock(self.root / "locks" / f"{name}.lock"):
            yield

    @contextmanager
    def in_use(self, *, alone: bool = False) -> Iterator[None]:
        """Any number of runs share the store; whoever deletes from it waits to have it `alone`."""
        from filelock import ReadWriteLock

        self.create()
        (self.root / "locks").mkdir(exist_ok=True)
        lock = ReadWriteLock(self.root / "locks" / "store.db", is_singleton=False)
        try:
            with lock.write_lock() if alone else lock.read_lock():
                yield
        finally:
            lock.close()

    def report_path(self, name: str) -> Path:
        return self.root / "reports" / f"{name}.html"


def _read_json(path: Path) -> dict[str, object]:
    try:
        document = orjson.loads(path.read_bytes())
        newer = document["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        remedy = " Copy the newest file of `versions` over it." if path.name == "latest.json" else ""
        raise StoreError(f"{path} is damaged.{remedy}") from None
    if newer:
        raise StoreError(
            f"{path} has format {document['format']}, and this release reads up to {FORMAT}. Upgrade."
        )
    return dict(document)
