"""Read files and folders into input tables."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from factorglass.errors import InputError
from factorglass.market.tables import INPUT_TABLES
from factorglass.readers import bases
from factorglass.readers.bars import series_of, traded_bars, with_derived, with_st
from factorglass.readers.codes import INDEX_PATTERN
from factorglass.readers.combine import Part, combined, in_order, refuse_repeats, with_required
from factorglass.readers.convert import convert
from factorglass.readers.files import sheets_in
from factorglass.readers.layout import Layout, Recogniser
from factorglass.readers.log import FILE, LINE, Log
from factorglass.readers.messages import count, some
from factorglass.readers.overlay import Overlay
from factorglass.readers.reading import Reading
from factorglass.readers.sectors import with_sector_names
from factorglass.readers.sheet import Sheet
from factorglass.readers.tidy import as_fractions, tidied
from factorglass.readers.vendor import INGREDIENTS, TABLES, parse_vendors
from factorglass.readers.versions import VERSIONED, versions

_RECOVERED = "__recovered__"


def read_inputs(paths: Sequence[Path], vendors: Sequence[Mapping[str, Any]] = ()) -> Reading:
    """Every input table in the files and folders of `paths`, in our columns and units.

    `vendors` are maps of columns and units, tried before the built-in ones. Raises InputError for a file that
    is unreadable or ambiguous, and SettingsError for a wrong map.
    """
    log = Log()
    parts = _parts(paths, Recogniser(parse_vendors(vendors)), log)
    origins = {name: _origin(parts[name]) for name in TABLES if name in parts}
    tables, pending, recovered = dict[str, pl.DataFrame](), dict[str, pl.DataFrame](), None
    for name in origins:
        if name == "bars":
            tables[name], pending[name], recovered = _bars(parts[name], log)
        elif name in VERSIONED:
            tables[name], pending[name] = _versioned(name, parts[name], log)
        else:
            (tables if name in INPUT_TABLES else pending)[name] = combined(name, parts[name], log)
    tables = {name: rows for name, rows in tables.items() if rows.height}
    if "weight" in tables.get("index_weights", ()):
        tables["index_weights"] = as_fractions(tables["index_weights"])
    tables |= completed(tables, pending)
    sizes = {name: rows.height for name, rows in pending.items()} | {
        n: rows.height for n, rows in tables.items()
    }
    summary = [f"Read {name}: {count(sizes[name], 'row')} from {origin}." for name, origin in origins.items()]
    pending = {name: rows for name, rows in pending.items() if rows.height}
    return Reading(tables, summary + log.notes(), pending, recovered)


def completed(
    tables: Mapping[str, pl.DataFrame], pending: Mapping[str, pl.DataFrame]
) -> dict[str, pl.DataFrame]:
    """Those of `tables` that the pending stock names or sector names add to."""
    done = {}
    if "bars" in tables and "names" in pending:
        done["bars"] = with_st(tables["bars"], pending["names"])
    if "industry" in tables and "sector_names" in pending:
        done["industry"] = with_sector_names(tables["industry"], pending["sector_names"])
    return done


def _converted(paths: Sequence[Path], recogniser: Recogniser, log: Log) -> dict[Layout, list[pl.DataFrame]]:
    """Each layout's rows. A sheet is converted while the next is read."""
    found: dict[Layout, list[pl.DataFrame]] = defaultdict(list)

    def add(sheet: Sheet) -> None:
        if sheet.cells.height and (rows := convert(sheet, log)).height:
            found[sheet.layout].append(rows)

    # Each thread keeps its own notes, so that their order is always the same.
    opened = Log(log.sources)
    with ThreadPoolExecutor(1) as converter:
        adding = converter.submit(lambda: None)
        for sheet in sheets_in(paths, recogniser, opened):
            adding.result()
            adding = converter.submit(add, sheet)
        adding.result()
    for text in opened.notes():
        log.note(text)
    return found


def _parts(paths: Sequence[Path], recogniser: Recogniser, log: Log) -> dict[str, list[Part]]:
    found = _converted(paths, recogniser, log)
    if not found:
        raise InputError(" ".join([f"There are no rows of data in {some(paths)}.", *log.notes()]))
    parts = defaultdict(list)
    for layout in sorted(found, key=lambda layout: found[layout][0][FILE][0]):
        if layout.ignored:
            log.note(f"Ignored columns in {layout.table}", *layout.ignored)
        if layout.vendor.note:
            log.note(f"{layout.vendor.name}: {layout.vendor.note}")
        for name, part in _split(pl.concat(found.pop(layout), how="diagonal"), layout, log):
            if part.rows.height:
                parts[name].append(part)
    return parts


def _split(rows: pl.DataFrame, layout: Layout, log: Log) -> Iterator[tuple[str, Part]]:
    if layout.table != "bars":
        yield layout.table, Part(layout, with_required(layout.table, tidied(rows, layout, log), log))
        return
    rows = with_required("bars", rows, log)
    codes = rows["code"].unique().cast(pl.String)
    if len(indices := codes.filter(codes.str.contains(INDEX_PATTERN))) and "close" in rows:
        is_index = pl.col("code").is_in(indices.implode())
        close = pl.col("close")
        if layout.vendor.prices == "times_factor" and "adj_factor" in rows:
            close /= pl.col("adj_factor").fill_null(1)
        index = rows.filter(is_index).select(
            "date", close, FILE, LINE, index_code=pl.col("code").cast(pl.String)
        )
        yield "index", Part(layout, with_required("index", index, log))
        rows = rows.filter(~is_index)
    if rows.height:
        stated, recovered = traded_bars(rows, layout, log)
        yield "bars", Part(layout, stated)
        yield "bars", Part(layout, recovered, recovered=True)


def _origin(parts: Sequence[Part]) -> str:
    files = pl.concat([part.rows[FILE].rle().struct.field("value") for part in parts]).n_unique()
    vendors = dict.fromkeys(
        "our columns" if part.layout.is_own else part.layout.vendor.name for part in parts
    )
    return f"{count(files, 'file')} ({some(vendors, 6)})"


def _bars(parts: list[Part], log: Log) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame | None]:
    """The bars, the rows that have no close, and the keys of the bars whose prices were recovered."""
    parts.sort(key=lambda part: not part.recovered)
    if parts[0].recovered:
        parts[:] = map(_flagged, parts)
    if parts[0].recovered or _has_several_bases(parts):
        parts[:] = [replace(part, rows=bases.marked(part.rows, series_of(part.rows))) for part in parts]
    bars = with_derived(combined("bars", parts, log), log).drop(*INGREDIENTS["bars"], strict=False)
    if "close" not in bars:
        return bars.clear(), bars.drop(bases.MARKS, strict=False), None
    priceless = bars.clear()
    if bars["close"].has_nulls():
        priceless, bars = bars.filter(pl.col("close").is_null()), bars.drop_nulls("close")
    if bases.BASIS in bars:
        if _RECOVERED in bars:
            # Another file's factor fits that file's closes, not our estimate of them.
            bars = bars.with_columns(pl.when(~pl.col(_RECOVERED)).then(pl.col("adj_factor", bases.BASIS)))
        bars, rescaled = bases.spliced(bars)
        if len(rescaled):
            log.note("Put adj_factor from several files on one basis", *rescaled)
    if "pre_close" not in bars and "adj_factor" not in bars:
        log.note(
            "Bars have no pre_close or adj_factor, so dividends and splits count as losses if they are raw."
        )
    recovered = bars.filter(_RECOVERED).select("date", "code") if _RECOVERED in bars else None
    if recovered is not None:
        # The mark goes with the close that won.
        bars = bars.with_columns(estimated=pl.when(_RECOVERED).then("estimated"))
        if estimates := bars["estimated"].sum():
            log.note(
                f"Marked {count(int(estimates), 'bar')} as `estimated`. Their limit prices are unavailable, "
                "so only a day at one price that moves by much of the limit counts as locked."
            )
        else:
            bars = bars.drop("estimated")
    columns = [name for name in TABLES["bars"].columns if name in bars]
    return bars.select(columns), priceless.select(columns), recovered


def _flagged(part: Part) -> Part:
    """`part` with a mark on each close, so that the close that wins brings its mark along."""
    if "close" not in part.rows:
        return part
    flag = pl.when(pl.col("close").is_not_null()).then(part.recovered)
    return replace(part, rows=part.rows.with_columns(flag.alias(_RECOVERED)))


def _has_several_bases(parts: Sequence[Part]) -> bool:
    """Whether some stock's factors come from more than one series."""
    factored = [part.rows for part in parts if "adj_factor" in part.rows]
    stocks = [rows.select("code", series_of(rows).alias("series")).unique() for rows in factored]
    return bool(stocks) and pl.concat(stocks)["code"].is_duplicated().any()


def _versioned(name: str, parts: Sequence[Part], log: Log) -> tuple[pl.DataFrame, pl.DataFrame]:
    for part in parts:
        if part.layout.is_own:
            refuse_repeats(name, part, Overlay([part.rows], TABLES[name].key).repeated(0), log)
    rows, corrections = versions(pl.concat([part.rows for part in parts], how="diagonal"), log)
    return rows.select(in_order(name, rows.columns)), corrections
