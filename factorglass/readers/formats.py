"""Parquet files, workbooks and Tushare's API replies as sheets."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace

import orjson
import polars as pl
import polars.selectors as cs

from factorglass.errors import InputError
from factorglass.readers.layout import Recogniser, UnrecognisedError
from factorglass.readers.limits import HEADER_ROWS, MAX_WORKBOOK_BYTES, refuse_past
from factorglass.readers.log import Log, Source
from factorglass.readers.sheet import Sheet, numbered, sheet_of


def parquet_sheets(source: Source, recogniser: Recogniser, log: Log) -> Iterator[Sheet]:
    rows = pl.scan_parquet(source.path, glob=False, hive_partitioning=False)
    layout, _, _ = recogniser.locate([rows.collect_schema().names()], source)
    # Casting as the file streams in spares a copy of each column.
    numbers = cs.by_name(*layout.units) & cs.numeric()
    wanted = rows.select(pl.nth(at).alias(name) for name, at in layout.wanted.items())
    cells = wanted.with_columns(numbers.cast(pl.Float64)).collect()
    yield Sheet(layout, numbered(cells, [log.register(source)], [1], [cells.height]))


def is_workbook(source: Source) -> bool:
    """False for the tab-separated text that trading terminals save under the name .xls."""
    with source.path.open("rb") as file:
        return file.read(2) in (b"PK", b"\xd0\xcf")


def workbook_sheets(source: Source, recogniser: Recogniser, log: Log) -> Iterator[Sheet]:
    """Every sheet that holds an input table."""
    import fastexcel

    size = source.path.stat().st_size
    if zipfile.is_zipfile(source.path):
        with zipfile.ZipFile(source.path) as archive:
            size = max(size, sum(member.file_size for member in archive.infolist()))
    refuse_past(MAX_WORKBOOK_BYTES, size, "bytes unpacked", source)
    try:
        book, complaints = fastexcel.read_excel(source.path), []
        for name in book.sheet_names:
            place = replace(source, sheet=name if len(book.sheet_names) > 1 else "")
            top = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=HEADER_ROWS, dtypes="string")
            try:
                layout, above, place = recogniser.locate(top.to_polars().fill_null("").rows(), place)
            except UnrecognisedError as complaint:
                complaints.append((place, complaint))
                continue
            if above < top.total_height:
                data = book.load_sheet(name, header_row=None, skip_rows=above, schema_sample_rows=None)
                yield sheet_of(layout, data.to_polars().get_columns(), log.register(place), above + 1)
    except fastexcel.FastExcelError as error:
        raise InputError(f"{source}: this workbook can't be read: {str(error).splitlines()[0]}") from None
    if complaints and len(complaints) == len(book.sheet_names):
        raise complaints[0][1]
    for place, _ in complaints:
        log.note("Skipped sheets that hold no input table", f"{place.path.name} [{place.sheet}]")


def reply_sheets(source: Source, recogniser: Recogniser, log: Log) -> Iterator[Sheet]:
    try:
        reply = orjson.loads(source.path.read_text(encoding="utf-8-sig"))["data"]
        header = [str(name) for name in reply["fields"]]
        cells = list(zip(*reply["items"], strict=True)) or [()] * len(header)
        columns = [
            pl.Series([None if cell is None else str(cell) for cell in column], dtype=pl.String)
            for _, column in zip(header, cells, strict=True)
        ]
    except (ValueError, KeyError, TypeError):
        raise UnrecognisedError(
            f"{source}: the only JSON read is Tushare's reply, with `data.fields` and `data.items`."
        ) from None
    layout, _, _ = recogniser.locate([header], source)
    yield sheet_of(layout, columns, log.register(source), 1)
