"""Walk files and folders, and open each file by its kind."""

import csv
import os
import stat
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from zipfile import BadZipFile

import polars as pl

from factorglass.errors import InputError
from factorglass.readers.formats import is_workbook, parquet_sheets, reply_sheets, workbook_sheets
from factorglass.readers.layout import Recogniser, UnrecognisedError
from factorglass.readers.limits import MAX_FILES, MAX_JSON_BYTES, MAX_TEXT_BYTES, refuse_past
from factorglass.readers.log import Log, Source
from factorglass.readers.qlib import is_qlib, qlib_sheets
from factorglass.readers.sheet import Sheet
from factorglass.readers.text import TextReader

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xls")
# Folders of data also hold descriptions and settings of these kinds.
DOUBTFUL = (".txt", ".json")
READABLE = (*PARQUET, *WORKBOOKS, *DOUBTFUL, ".csv", ".tsv")


def _fail(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}.")


def _walk(top: Path, log: Log) -> list[Path]:
    """The readable files and Qlib folders under `top`, in order of name."""
    found, visited = [], set()
    for name, folders, files in os.walk(top, onerror=_fail, followlinks=True):
        folder = Path(name)
        if folder.resolve() in visited or is_qlib(folder):
            found += [] if folder.resolve() in visited else [folder]
            folders[:], files = [], []
        visited.add(folder.resolve())
        folders[:] = sorted(inner for inner in folders if not inner.startswith((".", "__")))
        for path in (folder / file for file in files if not file.startswith((".", "~$"))):
            if path.suffix.lower() in READABLE and path.is_file():
                found.append(path)
            else:
                log.note("Skipped files that hold no input table", path.name)
        refuse_past(MAX_FILES, len(found), "files", top)
    return sorted(found, key=lambda path: path.parts)


def _open(source: Source, text: TextReader) -> Iterator[Sheet]:
    suffix, recogniser, log = source.path.suffix.lower(), text.recogniser, text.log
    status = source.path.stat()
    if stat.S_ISDIR(status.st_mode):
        return qlib_sheets(source, log)
    if not status.st_size:
        log.note("Skipped empty files", source.path.name)
        return iter(())
    if suffix in PARQUET:
        return parquet_sheets(source, recogniser, log)
    if suffix in WORKBOOKS and is_workbook(source):
        return workbook_sheets(source, recogniser, log)
    if suffix == ".json":
        refuse_past(MAX_JSON_BYTES, status.st_size, "bytes", source)
        return reply_sheets(source, recogniser, log)
    refuse_past(MAX_TEXT_BYTES, status.st_size, "bytes", source)
    return text.add(source)


def _sheets_under(top: Path, argument: int, text: TextReader) -> Iterator[Sheet]:
    if not (top.is_dir() or top.is_file()):
        raise InputError(f"{top}: there is no such file or folder.")
    if top.is_file() and top.suffix.lower() not in READABLE:
        raise InputError(f"{top}: this kind of file isn't read. These are: {', '.join(READABLE)}.")
    for path in _walk(top, text.log) if top.is_dir() else [top]:
        try:
            yield from _open(Source(path, argument), text)
        except UnrecognisedError:
            if path == top or path.suffix.lower() not in DOUBTFUL:
                raise
            text.log.note("Skipped files that hold no input table", path.name)
        except (OSError, UnicodeError, BadZipFile, csv.Error, pl.exceptions.PolarsError) as error:
            raise InputError(f"{path}: this file can't be read: {str(error).splitlines()[0]}") from None


def sheets_in(paths: Sequence[Path], recogniser: Recogniser, log: Log) -> Iterator[Sheet]:
    """The cells of every file in `paths`. A table that can't be read is an error, never skipped."""
    with ThreadPoolExecutor(1) as parser:
        text = TextReader(recogniser, log, parser)
        for argument, top in enumerate(paths):
            yield from _sheets_under(Path(top), argument, text)
        yield from text.finish()
