"""Add a reading to the stored tables, losing nothing that they hold."""

from collections.abc import Mapping
from datetime import date

import polars as pl

from factorglass.market.tables import INPUT_TABLES, PRICES
from factorglass.readers import bases
from factorglass.readers.adjusted import on_ticks
from factorglass.readers.bars import with_own_pre_close
from factorglass.readers.combine import in_order
from factorglass.readers.messages import count, some
from factorglass.readers.overlay import Overlay
from factorglass.readers.read import completed
from factorglass.readers.reading import Reading
from factorglass.readers.sectors import dated_changes
from factorglass.readers.tidy import SNAPSHOT, sums_to
from factorglass.readers.versions import VERSIONED, merged_versions

_COMPLETES = {"names": "bars", "sector_names": "industry"}
_BAR = ["date", "code"]
# Two downloads of adjusted prices disagree about a return by less than this; a correction, by more.
_ROUNDING_IN_RETURNS = 0.005


def merge_inputs(stored: Mapping[str, pl.LazyFrame], reading: Reading, today: date) -> Reading:
    """The tables that `reading` changes, whole and sorted, with notes on what was added and corrected.

    A new value replaces the stored one of the same key, and a null leaves it. Statements, holder counts and
    sectors keep their past: an undated correction to them counts from `today`.
    """
    pending = {_COMPLETES.get(name, name) for name in reading.pending}
    tables, notes = {}, list[str]()
    for name in INPUT_TABLES:
        new = reading.tables.get(name)
        if name not in pending and (new is None or (name in stored and holds(stored[name], new))):
            continue
        old = stored[name].collect() if name in stored else None
        merged = _merged(name, old, reading, today, notes)
        if merged is None:
            notes.append(f"Stored nothing for {name}: there are no rows yet for these files to complete.")
        elif change := _change(name, old, merged):
            tables[name] = merged.select(in_order(name, merged.columns))
            notes.append(f"{name}: {change}.")
    return Reading(tables, notes if tables else [*notes, "The stored inputs are unchanged."])


def holds(stored: pl.LazyFrame, rows: pl.DataFrame) -> bool:
    """Whether `stored` has just these rows. It is read a column at a time, to spare memory."""
    return (
        set(rows.columns) <= set(stored.collect_schema())
        and stored.select(pl.len()).collect().item() == rows.height
        and all(stored.select(values.name).collect().to_series().equals(values) for values in rows)
    )


def _merged(
    name: str, old: pl.DataFrame | None, reading: Reading, today: date, notes: list[str]
) -> pl.DataFrame | None:
    new, pending = reading.tables.get(name), reading.pending.get(name)
    if name == "bars":
        rows = _merged_bars(old, reading, notes)
    elif old is None or new is None:
        rows = new if old is None else old
    elif name in VERSIONED:
        rows = _with_versions(name, old, new, today, notes)
    elif name == "industry":
        rows = _overlaid(
            name, old, dated_changes(completed({name: old}, reading.pending).get(name, old), new, today)
        )
    else:
        rows = _overlaid(name, _without_replaced(old, new) if name == "index_weights" else old, new)
    if rows is None:
        return None
    if name in VERSIONED and pending is not None:
        rows = _with_versions(name, rows, pending, today, notes)
    return completed({name: rows}, reading.pending).get(name, rows)


def _overlaid(name: str, *parts: pl.DataFrame) -> pl.DataFrame:
    columns = dict.fromkeys(column for part in parts for column in part.columns)
    return Overlay(parts, INPUT_TABLES[name].key).combine(list(columns))


def _with_versions(
    name: str, old: pl.DataFrame, new: pl.DataFrame, today: date, notes: list[str]
) -> pl.DataFrame:
    rows, corrections = merged_versions(old, new, today)
    if corrections:
        notes.append(
            f"{name}: {count(corrections, 'correction')} without a date of its own, known from {today}."
        )
    return rows


def _without_replaced(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Stored index members, less those missing from a whole new list for the same index and day."""
    sizes = old.group_by(SNAPSHOT).len("stored")
    whole = pl.len().over(SNAPSHOT) >= pl.col("stored")
    lists = new.join(sizes, on=SNAPSHOT).filter(whole | (sums_to(1) if "weight" in new else False))
    gone = old.join(lists, on=SNAPSHOT, how="semi").join(lists, on=[*SNAPSHOT, "code"], how="anti")
    return old.join(gone, on=[*SNAPSHOT, "code"], how="anti")


def _merged_bars(old: pl.DataFrame | None, reading: Reading, notes: list[str]) -> pl.DataFrame | None:
    new, priceless = reading.tables.get("bars"), reading.pending.get("bars")
    if priceless is not None:
        placed = priceless.clear() if old is None else priceless.join(old, on=_BAR, how="semi")
        if left := priceless.height - placed.height:
            notes.append(
                f"bars: left out {count(left, 'row')} for days without a close. Unless the stocks were "
                "suspended, ingest these files again with or after the prices."
            )
        new = placed if new is None else pl.concat([new, placed], how="diagonal")
        if old is None:
            return reading.tables.get("bars")
    if old is None or new is None:
        return new if old is None else old
    if (
        "close" in new
        and not {"amount", "adj_factor"} & set(new.columns)
        and len(moved := _rebased(new, old))
    ):
        notes.append(
            f"bars: prices are on another basis than the stored ones, which stay, for {some(moved)}."
        )
        is_moved = pl.col("code").is_in(moved.implode())
        rebased = with_own_pre_close(new.filter(is_moved), "code")
        new = pl.concat([new.filter(~is_moved), _deferring(rebased, old, rebased)], how="diagonal")
    if reading.recovered is not None:
        new = _deferring(new, old, reading.recovered)
    if "adj_factor" not in new or "adj_factor" not in old:
        return _overlaid_bars(old, new)
    rows, rescaled = bases.spliced(_overlaid_bars(bases.marked(old, pl.lit(0)), bases.marked(new, pl.lit(1))))
    if len(rescaled):
        notes.append(f"bars: put adj_factor on the stored basis for {some(rescaled)}.")
    return _on_stored_basis(rows, old)


def _overlaid_bars(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """`new` over `old`, where `estimated` goes with the close that wins."""
    if "close" not in new or "estimated" not in {*old.columns, *new.columns}:
        return _overlaid("bars", old, new)
    mark = pl.col("estimated").fill_null(False) if "estimated" in new else False
    rows = _overlaid(
        "bars", old, new.with_columns(estimated=pl.when(pl.col("close").is_not_null()).then(mark))
    )
    return rows.with_columns(estimated=pl.when("estimated").then(True))


def _rebased(new: pl.DataFrame, old: pl.DataFrame) -> pl.Series:
    """The stocks whose first shared closes are all one multiple of the stored ones: adjusted anew."""
    both = new.select(*_BAR, "close").join(old.select(*_BAR, was="close"), on=_BAR, maintain_order="left")
    ratio = (pl.col("close") / pl.col("was")).drop_nulls().head(3)
    shifted = (ratio.len() > 1) & ((ratio - 1).abs().min() > 2 * (ratio.max() - ratio.min()) + 1e-3)
    return both.group_by("code").agg(shifted=shifted).filter("shifted")["code"].sort()


def _deferring(new: pl.DataFrame, old: pl.DataFrame, recovered: pl.DataFrame) -> pl.DataFrame:
    """`new`, where recovered prices give way to stored ones, unless they correct the day's return."""
    pre_close = pl.col("pre_close") if "pre_close" in old else pl.lit(None, pl.Float64)
    known = old.join(recovered.select(_BAR), on=_BAR, how="semi").select(
        *_BAR, was="close", was_before=pre_close
    )
    rows = new.join(known, on=_BAR, how="left", maintain_order="left")
    move, was, was_before = pl.col("close") / pl.col("pre_close"), pl.col("was"), pl.col("was_before")
    defers = was.is_not_null() & ((move - was / was_before).abs() < _ROUNDING_IN_RETURNS).fill_null(True)
    kept = {name: pl.lit(None, pl.Float64) for name in PRICES if name in new}
    kept["pre_close"] = was_before.fill_null(on_ticks(was / move, 1e-4))
    return rows.with_columns(
        pl.when(defers).then(value).otherwise(name).alias(name) for name, value in kept.items()
    ).drop("was", "was_before")


def _on_stored_basis(rows: pl.DataFrame, old: pl.DataFrame) -> pl.DataFrame:
    """`rows` scaled so that each stock's first stored factor stays, as does any other that barely moves."""
    factor, was = pl.col("adj_factor"), pl.col("was")
    both = rows.select(*_BAR, factor).join(
        old.select(*_BAR, was=factor), on=_BAR, how="left", maintain_order="left"
    )
    scale = (was / factor).drop_nulls().first().over("code")
    scaled = pl.when((scale - 1).abs() > bases.NOISE).then(factor * scale).otherwise(factor)
    settled = pl.when((scaled / was - 1).abs() <= bases.NOISE).then(was).otherwise(scaled)
    return rows.with_columns(adj_factor=both.select(settled).to_series())


def _change(name: str, old: pl.DataFrame | None, merged: pl.DataFrame) -> str:
    """What `merged` changes in `old`, in words; empty if nothing."""
    if old is None:
        return f"added {count(merged.height, 'row')}"
    overlay = Overlay([old, merged], INPUT_TABLES[name].key)
    # Both are sorted by key, so the rows that they share line up.
    kept, shared = (pl.Series(mask) for mask in overlay.shared())
    corrected = filled = pl.repeat(False, int(kept.sum()), eager=True)
    for values in merged:
        now = values.filter(shared)
        was = old[values.name].filter(kept) if values.name in old else now.clear(len(now))
        corrected = corrected | (now != was).fill_null(False)
        filled = filled | (was.is_null() & now.is_not_null())
    counts = {
        "added": (~shared).sum(),
        "corrected": corrected.sum(),
        "completed": (filled & ~corrected).sum(),
    }
    counts["replaced"] = (~kept).sum()
    words = [f"{verb} {count(int(number), 'row')}" for verb, number in counts.items() if number]
    if corrected.any():
        first = (
            merged.select(c for c in INPUT_TABLES[name].key if c in merged).filter(shared).filter(corrected)
        )
        words.append(f"the first correction at {' '.join(map(str, first.row(0)))}")
    return ", ".join(words)
