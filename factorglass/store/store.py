"""A store's folder. Every file is written whole and then renamed, so that nobody sees half of one."""

import errno
import hashlib
import os
import re
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from datetime import UTC, date, datetime
from itertools import count
from pathlib import Path
from typing import TypeVar

import orjson
from pydantic import BaseModel, TypeAdapter, ValidationError

from factorglass.errors import RunError, SettingsError, StoreError, nearest
from factorglass.store.manifest import FORMAT, NAME_PATTERN, Artifact, Manifest, StoredFile

_MARKER = "factorglass.json"
_SEAL = b',"checksum":"'
_FOLDERS = ("objects", "artifacts", "published", "locks", "tmp", "reports")
_WAITS_AT_ONCE = 16
_ARTIFACT = TypeAdapter(Artifact)
Part = TypeVar("Part", bound=BaseModel)


class Store:
    """Opening one writes nothing; `create` does."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = Path(root).expanduser().resolve()
        if self.root.is_file():
            raise StoreError(f"{self.root} is a file, and a store is a folder.")
        # Listed before the marker is looked for, since another process may be creating the store just now.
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
            self._write([self.root / _MARKER], orjson.dumps({"format": FORMAT}), self.root)

    def write(self, path: Path, data: bytes) -> None:
        """Replace the file at `path`, inside the store, in one step."""
        self._write([path], data, self.root / "tmp")

    def _write(self, paths: Sequence[Path], data: bytes, scratch: Path, *, wait: bool = True) -> None:
        """Every copy is written before the first gets its name, so a full disk leaves none.

        Without `wait`, a power cut may damage the file. That suits work that is checked before each use,
        and that `publish` waits for.
        """
        partials = {scratch / f"{uuid.uuid4().hex}.partial": path for path in paths}
        try:
            with self._naming_a_full_disk():
                for partial, path in partials.items():
                    scratch.mkdir(parents=True, exist_ok=True)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with partial.open("wb") as file:
                        file.write(data)
                        file.flush()
                        if wait:
                            os.fsync(file.fileno())
                for partial, path in partials.items():
                    partial.replace(path)
        except BaseException:
            for partial in partials:
                partial.unlink(missing_ok=True)
            raise

    def _wait_for_disk(self, file: StoredFile) -> None:
        mode = "r+b" if os.name == "nt" else "rb"  # Windows flushes only what it may write
        with self._naming_a_full_disk(), self.path(file).open(mode) as opened:
            os.fsync(opened.fileno())

    @contextmanager
    def _naming_a_full_disk(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise RunError(self.disk_full) from None

    @property
    def disk_full(self) -> str:
        return (
            f"The disk that holds {self.root} is full. What was published is unharmed. Free some space "
            "(`factorglass clean` removes old versions) and run again."
        )

    def put(
        self, data: bytes, suffix: str, *, rows: int | None = None, day: date | None = None
    ) -> StoredFile:
        """Store bytes under their own checksum. Storing them again mends a damaged copy."""
        checksum = hashlib.sha256(data).hexdigest()
        file = StoredFile(
            path=f"objects/{checksum[:2]}/{checksum}.{suffix}", sha256=checksum, rows=rows, date=day
        )
        if not (mends := self.path(file).exists()) or not self.is_intact(file):
            self._write([self.path(file)], data, self.root / "tmp", wait=mends)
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
        listing = _ARTIFACT.dump_json(artifact, exclude_none=True)
        self._write([self.record_path(key)], listing, self.root / "tmp", wait=False)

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

    def folders(self) -> list[str]:
        """`names`, and any name that has versions but has lost its `latest.json`."""
        return sorted(
            {path.parents[1].name for path in self.root.glob("published/*/versions/*.json")}
            | set(self.names())
        )

    def versions(self, name: str) -> list[int]:
        stems = (path.stem for path in self.folder_of(name).glob("versions/*.json"))
        return sorted(int(stem) for stem in stems if stem.isdecimal())

    def manifest_path(self, name: str, version: int | None = None) -> Path:
        return self.folder_of(name) / ("latest.json" if version is None else f"versions/{version}.json")

    def latest(self, name: str) -> Manifest | None:
        """The version that a run builds on. If `latest.json` is lost or damaged, its twin in `versions`."""
        if not self.is_sound(name) and (versions := self.versions(name)):
            return self.manifest(name, versions[-1])
        return self.manifest(name) if self.manifest_path(name).is_file() else None

    def manifest(self, name: str, version: int | None = None) -> Manifest:
        """A published version; the latest unless one is named."""
        return self.manifest_as(Manifest, name, version)

    def manifest_as(self, part: type[Part], name: str, version: int | None = None) -> Part:
        """Only the fields that `part` has, which spares a long study's list of files."""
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
            return part.model_validate(_read_json(path))
        except ValidationError as error:
            raise StoreError(f"{path} is damaged: {error.errors()[0]['msg']}.") from None

    def is_sound(self, name: str, version: int | None = None) -> bool:
        """Whether that manifest is there, byte for byte as it was published."""
        try:
            document = self.manifest_path(name, version).read_bytes()
        except FileNotFoundError:
            return False
        return document == _sealed(document.rpartition(_SEAL)[0])

    def publish(self, manifest: Manifest) -> Manifest:
        """Make `manifest` the next version of its name. The caller holds `publishing`."""
        latest = self.latest(manifest.name)
        new = {file for _, file in manifest.files()} - {
            file for _, file in (latest.files() if latest else ())
        }
        with ThreadPoolExecutor(_WAITS_AT_ONCE) as pool:
            list(pool.map(self._wait_for_disk, new))
        version = max(self.versions(manifest.name), default=0) + 1
        stamped = manifest.model_copy(update={"version": version, "published_at": datetime.now(UTC)})
        paths = [self.manifest_path(manifest.name, version), self.manifest_path(manifest.name)]
        self._write(paths, _sealed(stamped.model_dump_json().encode()[:-1]), self.root / "tmp")
        return stamped

    @contextmanager
    def publishing(self, name: str) -> Iterator[None]:
        """One writer of a name at a time. The system frees the lock if its holder dies."""
        from filelock import FileLock  # readers never pay for this import

        self.create()
        with FileLock(self.root / "locks" / f"{name}.lock"):
            yield

    @contextmanager
    def in_use(self, *, alone: bool = False, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Any number of runs share the store; whoever deletes from it waits to have it `alone`."""
        from filelock import ReadWriteLock, Timeout

        self.create()
        (self.root / "locks").mkdir(exist_ok=True)
        lock = ReadWriteLock(self.root / "locks" / "store.db", is_singleton=False)
        acquire = lock.acquire_write if alone else lock.acquire_read
        with closing(lock):
            # A blocking wait would be deaf to Ctrl-C, and would hold up every run that starts after it.
            for attempt in count():
                with suppress(Timeout):
                    acquire(blocking=False)
                    break
                if not attempt:
                    on_wait()
                time.sleep(0.2)
            yield

    def report_path(self, name: str) -> Path:
        return self.root / "reports" / f"{name}.html"


def _sealed(unclosed: bytes) -> bytes:
    """A JSON object, closed with a last field that holds the checksum of all before it."""
    return unclosed + _SEAL + hashlib.sha256(unclosed).hexdigest().encode() + b'"}'


def _read_json(path: Path) -> dict[str, object]:
    try:
        document = orjson.loads(path.read_bytes())
        newer = document["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        remedy = " `factorglass verify` says how to mend it." if path.name != _MARKER else ""
        raise StoreError(f"{path} is damaged.{remedy}") from None
    if newer:
        raise StoreError(
            f"{path} has format {document['format']}, and this release reads up to {FORMAT}. Upgrade."
        )
    return dict(document)
