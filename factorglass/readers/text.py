"""Delimited text. Files of one layout are parsed together, since a call per file costs more than its rows."""

import csv
import io
import re
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from factorglass.errors import InputError
from factorglass.readers.header import is_caption
from factorglass.readers.layout import Layout, Recogniser, UnrecognisedError
from factorglass.readers.limits import HEADER_ROWS
from factorglass.readers.log import FILE, LINE, Log, Source
from factorglass.readers.sheet import Sheet, numbered

SEPARATORS = ",\t;|"
BATCH_BYTES = 2**24
_LONGEST_HEADER = 2**20
# iWenCai and other sites save these under the name .xls.
_WEB_PAGE = re.compile(rb"(?i)\s*<(html|table|meta|!doctype|\?xml)")


@dataclass(frozen=True)
class _Piece:
    """Whole lines of one file's data."""

    data: memoryview | bytes
    file: int
    first: int
    lines: int
    separators: int


def _content(path: Path) -> bytes:
    """A file in UTF-8, with a line feed in every line end."""
    data = path.read_bytes()
    if not data.isascii():
        from charset_normalizer import from_bytes

        text = from_bytes(data, cp_isolation=["utf_8", "gb18030", "utf_16"], threshold=1.0).best()
        if text is None:
            raise UnicodeError("it isn't text in UTF-8, GBK or UTF-16")
        data = str(text).encode()
    return data if b"\n" in data else data.replace(b"\r", b"\n")


@lru_cache(maxsize=8)
def _split(line: bytes) -> list[str]:
    text = line.decode(errors="replace").rstrip("\r\n")
    return next(csv.reader([text], delimiter=max(SEPARATORS, key=text.count), skipinitialspace=True))


def _first_lines(data: bytes) -> Iterator[bytes]:
    stream = io.BytesIO(data)
    return islice(iter(lambda: stream.readline(_LONGEST_HEADER), b""), HEADER_ROWS)


def _pieces(data: bytes, start: int, separator: str, file: int, first: int) -> Iterator[_Piece]:
    while start < len(data):
        end = data.find(b"\n", start + BATCH_BYTES) + 1 or len(data)
        # A quoted cell may hold line ends.
        quotes = data.count(b'"', start, end) if end < len(data) else 0
        while quotes % 2 and end < len(data):
            previous, end = end, data.find(b"\n", end) + 1 or len(data)
            quotes += data.count(b'"', previous, end)
        piece = memoryview(data)[start:end] if data[end - 1] == ord("\n") else data[start:end] + b"\n"
        # Several times quicker than bytes.count.
        lines, separators = (
            int(np.count_nonzero(np.frombuffer(piece, np.uint8) == ord(c))) for c in ("\n", separator)
        )
        yield _Piece(piece, file, first, lines, separators)
        start, first = end, first + lines


class TextReader:
    """Collects text files, and hands out their rows a batch at a time. `parser` works one batch ahead."""

    def __init__(self, recogniser: Recogniser, log: Log, parser: Executor) -> None:
        self.recogniser, self.log, self.parser = recogniser, log, parser
        self._waiting: dict[tuple[Layout, str], list[_Piece]] = {}
        self._bytes = 0
        # Fresh memory costs more than the copy into it, so every batch is joined in this one.
        self._joined = io.BytesIO()
        self._parsing: list[Future[list[Sheet]]] = []

    def add(self, source: Source) -> Iterator[Sheet]:
        data = _content(source.path)
        if _WEB_PAGE.match(data):
            raise UnrecognisedError(
                f"{source}: this is a web page. Open it as a spreadsheet and save it as xlsx."
            )
        layout, above, source = self.recogniser.locate(map(_split, _first_lines(data)), source)
        *top, first_line = [*islice(_first_lines(data), above + 1), b""][: above + 1]
        # Tongdaxin puts tabs in its header and commas in its rows, so the rows have a say.
        header = next(line for line in top if tuple(map(str.strip, _split(line))) == layout.header)
        usual_first = sorted(SEPARATORS, key=lambda mark: -header.count(mark.encode()))
        separator = next((mark for mark in usual_first if mark.encode() in first_line), usual_first[0])
        start, file = sum(map(len, top)), self.log.register(source)
        # One footer would otherwise send each of a vendor's files down the slow path.
        last = data.rfind(b"\n", 0, len(data) - 1) + 1
        lone = len(layout.header) > 1 and not any(mark.encode() in data[last:] for mark in (separator, '"'))
        if last > start and lone and is_caption(_split(data[last:])):
            data = data[:last]
        for piece in _pieces(data, start, separator, file, above + 1):
            self._waiting.setdefault((layout, separator), []).append(piece)
            self._bytes += len(piece.data)
            if self._bytes >= BATCH_BYTES:
                yield from self._next_batch()

    def finish(self) -> Iterator[Sheet]:
        yield from self._next_batch()
        yield from self._next_batch()

    def _next_batch(self) -> Iterator[Sheet]:
        """Start on the waiting files, and hand out the batch before."""
        earlier = self._parsing
        self._parsing = [
            self.parser.submit(self._parse, pieces, *kind) for kind, pieces in self._waiting.items()
        ]
        self._waiting, self._bytes = {}, 0
        for batch in earlier:
            yield from batch.result()

    def _parse(self, pieces: list[_Piece], layout: Layout, separator: str) -> list[Sheet]:
        self._joined.seek(0)
        self._joined.writelines(piece.data for piece in pieces)
        self._joined.truncate()
        if (cells := _regular(self._joined.getvalue(), pieces, layout, separator)) is not None:
            return [Sheet(layout, cells)]
        if len(pieces) > 1:
            return [sheet for piece in pieces for sheet in self._parse([piece], layout, separator)]
        try:
            return [Sheet(layout, self._irregular(pieces[0], layout, separator))]
        except csv.Error as error:
            raise InputError(f"{self.log.sources[pieces[0].file]}: {error}. Is a quote left open?") from None

    def _irregular(self, piece: _Piece, layout: Layout, separator: str) -> pl.DataFrame:
        """Rows one by one: data with too few or too many cells is refused, not shifted or padded."""
        width, wanted = len(layout.header), layout.wanted
        needed = max(at for at, cell in enumerate(layout.header) if cell or not at) + 1
        reader = csv.reader(
            io.StringIO(str(piece.data, "utf-8"), newline=None), delimiter=separator, skipinitialspace=True
        )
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


def _regular(data: bytes, pieces: list[_Piece], layout: Layout, separator: str) -> pl.DataFrame | None:
    """The cells of `data`, the pieces end to end, if every line is one full row; None if some line isn't."""
    sizes, width = [piece.lines for piece in pieces], len(layout.header)
    if any(piece.separators != piece.lines * (width - 1) for piece in pieces):
        return None
    # Polars sees no quotes in a cell that starts with a space.
    quote = '"' if b'"' in data else None
    if quote and f'{separator} "'.encode() in data:
        return None
    numeric = {layout.positions[name] for name in layout.units}
    for number_type in (pl.Float64, pl.String):
        schema = {str(at): number_type if at in numeric else pl.String for at in range(width)}
        rows = pl.scan_csv(data, has_header=False, separator=separator, quote_char=quote, schema=schema)
        try:
            cells = rows.select(pl.nth(at).alias(name) for name, at in layout.wanted.items()).collect()
        except pl.exceptions.PolarsError:
            continue
        if cells.height == sum(sizes):
            return numbered(cells, [p.file for p in pieces], [p.first for p in pieces], sizes)
    return None
