"""Delimited text. Files of one layout are parsed together, since a call per file costs more than its rows."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import polars as pl

from factorglass.errors import InputError
from factorglass.readers.header import is_caption
from factorglass.readers.layout import Layout, Recogniser
from factorglass.readers.limits import HEADER_ROWS, MAX_TEXT_BYTES, refuse_past
from factorglass.readers.log import FILE, LINE, Log, Source
from factorglass.readers.sheet import Sheet, numbered

SEPARATORS = ",\t;|"
BATCH_BYTES = 2**25
_LONGEST_HEADER = 2**20


@dataclass(frozen=True)
class _Piece:
    """Whole lines of one file's data."""

    data: bytes
    file: int
    first: int
    lines: int


def _as_utf8(data: bytes, source: Source) -> bytes:
    if not data.isascii():
        from charset_normalizer import from_bytes

        text = from_bytes(data, cp_isolation=["utf_8", "gb18030", "utf_16"], threshold=1.0).best()
        if text is None:
            raise InputError(f"{source}: this isn't text in UTF-8, GBK or UTF-16.")
        data = str(text).encode()
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _split(line: bytes, separator: str | None = None) -> list[str]:
    text = line.decode(errors="replace").rstrip("\n")
    return next(
        csv.reader([text], delimiter=separator or max(SEPARATORS, key=text.count), skipinitialspace=True)
    )


def _first_lines(data: bytes) -> Iterator[bytes]:
    stream = io.BytesIO(data)
    return islice(iter(lambda: stream.readline(_LONGEST_HEADER), b""), HEADER_ROWS)


def _pieces(data: bytes, start: int, file: int, first: int) -> Iterator[_Piece]:
    while start < len(data):
        end = data.find(b"\n", start + BATCH_BYTES) + 1 or len(data)
        # A quoted cell may hold line ends.
        quotes = data.count(b'"', start, end) if end < len(data) else 0
        while quotes % 2 and end < len(data):
            previous, end = end, data.find(b"\n", end) + 1 or len(data)
            quotes += data.count(b'"', previous, end)
        piece = data[start:end] if data[end - 1] == ord("\n") else data[start:end] + b"\n"
        lines = piece.count(b"\n")
        yield _Piece(piece, file, first, lines)
        start, first = end, first + lines


class TextReader:
    """Collects text files, and hands out their rows a batch at a time."""

    def __init__(self, recogniser: Recogniser, log: Log) -> None:
        self.recogniser, self.log = recogniser, log
        self._waiting: dict[tuple[Layout, str], list[_Piece]] = {}
        self._bytes = 0

    def add(self, source: Source) -> Iterator[Sheet]:
        refuse_past(MAX_TEXT_BYTES, source.path.stat().st_size, "bytes", source)
        data = _as_utf8(source.path.read_bytes(), source)
        layout, above, source = self.recogniser.locate(map(_split, _first_lines(data)), source)
        *top, first_line = [*islice(_first_lines(data), above + 1), b""][: above + 1]
        # Tongdaxin puts tabs in its header and commas in its rows, so the rows have a say.
        header = next(line for line in top if tuple(map(str.strip, _split(line))) == layout.header)
        usual_first = sorted(SEPARATORS, key=lambda mark: -header.count(mark.encode()))
        separator = next((mark for mark in usual_first if mark.encode() in first_line), usual_first[0])
        start, file = sum(map(len, top)), self.log.register(source)
        # One footer would otherwise send each of a vendor's files down the slow path.
        last = data.rfind(b"\n", 0, len(data) - 1) + 1
        if last > start and separator.encode() not in data[last:] and is_caption(_split(data[last:])):
            data = data[:last] if len(layout.header) > 1 else data
        for piece in _pieces(data, start, file, above + 1):
            self._waiting.setdefault((layout, separator), []).append(piece)
            self._bytes += len(piece.data)
            if self._bytes >= BATCH_BYTES:
                yield from self.flush()

    def flush(self) -> Iterator[Sheet]:
        waiting, self._waiting, self._bytes = self._waiting, {}, 0
        for (layout, separator), pieces in waiting.items():
            if (cells := _regular(pieces, layout, separator)) is not None:
                yield Sheet(layout, cells)
                continue
            for piece in pieces:
                cells = _regular([piece], layout, separator) if len(pieces) > 1 else None
                yield Sheet(layout, self._irregular(piece, layout, separator) if cells is None else cells)

    def _irregular(self, piece: _Piece, layout: Layout, separator: str) -> pl.DataFrame:
        """Rows one by one: data with too few or too many cells is refused, not shifted or padded."""
        width, wanted = len(layout.header), layout.wanted
        needed = max(at for at, cell in enumerate(layout.header) if cell or not at) + 1
        reader = csv.reader(io.StringIO(piece.data.decode()), delimiter=separator, skipinitialspace=True)
        rows, line = [], piece.first
        for row in reader:
            if (len(row) < needed or any(map(str.strip, row[width:]))) and not is_caption(row):
                raise InputError(
                    f"{self.log.sources[piece.file]}, row {line}: {len(row)} cells under a header of "
                    f"{width}. Is the row cut short, or is there a {separator!r} inside a number?"
                )
            row += [""] * (width - len(row))
            rows.append([*(row[at] or None for at in wanted.values()), piece.file, line])
            line = piece.first + reader.line_num
        schema = {**dict.fromkeys(wanted, pl.String), FILE: pl.Int32, LINE: pl.Int32}
        return pl.DataFrame(rows, schema, orient="row")


def _regular(pieces: list[_Piece], layout: Layout, separator: str) -> pl.DataFrame | None:
    """The cells of pieces whose every line is one full row; None if some line isn't."""
    data, sizes, width = (
        b"".join(piece.data for piece in pieces),
        [p.lines for p in pieces],
        len(layout.header),
    )
    if data.count(separator.encode()) != sum(sizes) * (width - 1) or f'{separator} "'.encode() in data[:4096]:
        return None
    numeric = {layout.positions[name] for name in layout.units}
    for number_type in (pl.Float64, pl.String):
        schema = {str(at): number_type if at in numeric else pl.String for at in range(width)}
        rows = pl.scan_csv(data, has_header=False, separator=separator, schema=schema)
        try:
            cells = rows.select(pl.nth(at).alias(name) for name, at in layout.wanted.items()).collect()
        except pl.exceptions.PolarsError:
            continue
        if cells.height == sum(sizes):
            return numbered(cells, [p.file for p in pieces], [p.first for p in pieces], sizes)
    return None
