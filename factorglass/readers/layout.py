"""Recognise a file's table and vendor from its header."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, takewhile

import polars as pl

from factorglass.errors import InputError
from factorglass.readers.codes import code_in
from factorglass.readers.filenames import name_hints
from factorglass.readers.header import header_units, is_caption, plain
from factorglass.readers.limits import MAX_COLUMNS, refuse_past
from factorglass.readers.log import FILE, LINE, Source
from factorglass.readers.messages import some
from factorglass.readers.vendor import TABLES, Vendor, built_in, column_types

RESERVED = (
    *("model", "base", "sector", "label", "label_end", "score", "value", "split"),
    *("level1", "level2", "level3", "log_size"),
)
# A required column may be missing if one of these is there to derive it from, or to complete other rows with.
_STAND_INS = {
    ("industry", "level1"): {"levels", "industry_code"},
    ("bars", "close"): {
        *("adj_factor", "total_shares", "float_shares", "free_shares", "total_mv", "float_mv"),
        *("limit_up", "limit_down", "is_st"),
    },
}


class UnrecognisedError(InputError):
    """A file holds nothing like an input table."""


@dataclass(frozen=True, eq=False)
class Layout:
    """How to read the files that share a header."""

    vendor: Vendor
    header: tuple[str, ...]
    positions: Mapping[str, int]
    """Our column, and where the file has it."""
    units: Mapping[str, float]
    from_name: tuple[str, ...]
    """Our columns that the file's name supplies."""

    @cached_property
    def table(self) -> str:
        return self.vendor.table

    @cached_property
    def is_own(self) -> bool:
        """Whether the file is in the product's own columns."""
        ours = all(plain(self.header[at]) == plain(column) for column, at in self.positions.items())
        return ours and not self.vendor.needs

    @cached_property
    def types(self) -> dict[str, type[pl.DataType]]:
        known = column_types(self.table)
        return {column: known.get(column, pl.Float64) for column in self.positions}

    @cached_property
    def filters(self) -> dict[str, tuple[int, tuple[str, ...]]]:
        """A name for each column that picks the rows to keep, its position and the values to keep."""
        names = [plain(cell) for cell in self.header]
        found = [(plain(header), values) for header, values in self.vendor.keep.items()]
        return {f"{name} ": (names.index(name), values) for name, values in found if name in names}

    @cached_property
    def wanted(self) -> dict[str, int]:
        """Every column to load, and its position."""
        return {**self.positions, **{name: at for name, (at, _) in self.filters.items()}}

    @cached_property
    def ignored(self) -> list[str]:
        used = set(self.wanted.values())
        return [cell for at, cell in enumerate(self.header) if at not in used and plain(cell)]

    @cached_property
    def missing(self) -> list[str]:
        found = {*self.positions, *self.from_name}
        whole_bars = self.table == "bars" and found & {"open", "high", "low"}
        return [
            column
            for column in TABLES[self.table].required
            if column not in found and (whole_bars or not found & _STAND_INS.get((self.table, column), set()))
        ]


class Recogniser:
    """Finds headers among files' first rows, trying users' own vendors before the built-in ones."""

    def __init__(self, own: Sequence[Vendor]) -> None:
        self.own = own
        self.common = {vendor.table: vendor for vendor in built_in("common")}
        self._seen: dict[tuple[object, ...], Layout | None] = {}

    def locate(self, rows: Iterable[Sequence[str]], source: Source) -> tuple[Layout, int, Source]:
        """The layout, how many of `rows` come before the data, and `source` with its title."""
        remaining, above, widest_miss = iter(rows), list[Sequence[str]](), 0
        for row in remaining:
            refuse_past(MAX_COLUMNS, len(row), "columns", source)
            titled = replace(source, title=" ".join(chain(*above))) if above else source
            layout = self._best(row, (), titled)
            if layout and not layout.missing and len(layout.positions) >= widest_miss:
                # Where no cell need be a number or a date, captions can't be told from data.
                captions = list(takewhile(is_caption, remaining)) if layout.units else []
                captioned = self._best(row, captions, titled) if captions else None
                return captioned or layout, len(above) + 1 + len(captions), titled
            # A lone "Date" under a header that lacks a column is no calendar.
            widest_miss = max(widest_miss, len(layout.positions) - 1 if layout else 0)
            above.append(row)
        raise self._complaint(above, source)

    def _complaint(self, rows: Sequence[Sequence[str]], source: Source) -> InputError:
        near = [
            (number, layout) for number, row in enumerate(rows, 1) if (layout := self._best(row, (), source))
        ]
        if near:
            number, layout = max(near, key=lambda found: len(found[1].positions))
            return InputError(
                f"{source}, row {number}: this looks like `{layout.table}`, but the column "
                f"`{'`, `'.join(layout.missing)}` is missing. It has: {some(layout.header, 20)}."
            )
        return UnrecognisedError(
            f"{source}: no header matches an input table. Its widest row is: "
            f"{some(sorted([(), *rows], key=len)[-1], 12)}. Rename the columns, or map them under `vendors` "
            "in a recipe."
        )

    def _best(
        self, header: Sequence[str], captions: Sequence[Sequence[str]], source: Source
    ) -> Layout | None:
        named, table = name_hints(source)
        # yfinance names the stock under the header, and a layout for each stock would be slow.
        stated = header_units(header, captions) if captions else None
        key = tuple(header), stated, named, table
        if key not in self._seen:
            header, units = tuple(cell.strip() for cell in header), header_units(header, captions)
            names = set(map(plain, header))

            def fitted(vendors: Iterable[Vendor]) -> list[Layout]:
                able = (vendor for vendor in vendors if names.issuperset(map(plain, vendor.needs)))
                return [self._fit(vendor, header, units, named) for vendor in able]

            own = [layout for layout in fitted(self.own) if _uses_its_map(layout) and not layout.missing]
            layout = own[0] if own else _choose(fitted([*self.common.values(), *built_in("vendors")]), table)
            if layout and table == "index" and layout.table == "bars" and "close" in layout.positions:
                layout = _as_index(layout, self.common["index"])
            self._seen[key] = _finished(layout, source) if layout and not layout.missing else layout
        return self._seen[key]

    def _fit(
        self, vendor: Vendor, header: tuple[str, ...], stated: Sequence[float | None], named: tuple[str, ...]
    ) -> Layout:
        names, common, table = (
            [plain(cell) for cell in header],
            self.common[vendor.table],
            TABLES[vendor.table],
        )
        positions, units = dict[str, int](), dict[str, float]()
        for column, dtype in column_types(vendor.table).items():
            ours = [(column, None)] if column in table.columns else []
            theirs = [(cell, vendor.units.get(column)) for cell in vendor.columns.get(column, ())]
            usual = [(cell, common.units.get(column)) for cell in common.columns.get(column, ())]
            if vendor is common:
                spellings = ours + usual
            else:
                # A vendor that names a column has the last word on it: its `net_profit` may not be ours.
                lenient = column not in vendor.columns or (vendor.table == "bars" and column != "close")
                spellings = theirs + (ours + usual if lenient else [])
            for cell, unit in spellings:
                if plain(cell) in names:
                    positions[column] = at = names.index(plain(cell))
                    if dtype == pl.Float64:
                        units[column] = stated[at] or unit or 1.0
                    break
        from_name = _from_name(vendor.table, positions, named)
        # pandas saves an index of dates under a blank header.
        unnamed = [at for at, name in enumerate(names) if not name and (not at or header[at])]
        if vendor.table == "bars" and unnamed and "date" not in {*positions, *from_name}:
            positions["date"] = unnamed[0]
            from_name = _from_name(vendor.table, positions, named)
        return Layout(vendor, header, positions, units, from_name)


def _from_name(table: str, positions: Mapping[str, int], named: tuple[str, ...]) -> tuple[str, ...]:
    """A file per stock, per index or per day: its name may supply one part of the key."""
    absent = [column for column in TABLES[table].required if column not in positions]
    keys = [column for column in absent if column in ("code", "index_code", "date")]
    return tuple(keys) if len(keys) == 1 and keys[0].removeprefix("index_") in named else ()


def _uses_its_map(layout: Layout) -> bool:
    return bool(layout.vendor.needs) or all(column in layout.positions for column in layout.vendor.columns)


def _is_convincing(layout: Layout) -> bool:
    """Whether the header says enough: a code and a date alone would fit almost any file."""
    found = set(layout.positions)
    if layout.table == "index_weights" and layout.from_name == ("index_code",):
        return "weight" in found
    if layout.table == "statements" and not layout.units and layout.ignored and not layout.missing:
        # Forecasts have a period and a date too, and would date the report too early.
        is_whole = "cogs" in layout.vendor.columns
        return bool(layout.vendor.needs) and not is_whole and "announce_date" in found
    if layout.vendor.needs:
        return len(found) > 1 or not layout.missing
    if layout.table == "bars" and "close" not in found:
        return len(found & {"open", "high", "low"}) > 1 or (len(found) > 2 and not layout.ignored)
    if layout.table in ("calendar", "stocks") and not found & {"list_date", "delist_date"}:
        return bool(found) and not layout.ignored
    return len(found) > 1 and (layout.table == "index_weights" or bool(found - {"code", "date"}))


def _choose(layouts: Sequence[Layout], named_table: str | None) -> Layout | None:
    """The layout that uses most of the header. Exposures are what is left when no other table fits."""
    exposures = next(layout for layout in layouts if layout.table == "exposures")
    if not exposures.missing and (named_table == "exposures" or "forward_return" in exposures.positions):
        return exposures

    def merit(layout: Layout) -> tuple[int, ...]:
        # A header that the vendor knows not to be ours counts as much as one that it reads.
        declined = {plain(column) for column, headers in layout.vendor.columns.items() if not headers}
        used = len(set(layout.wanted.values())) + len(declined & set(map(plain, layout.header)))
        return used, not layout.missing, layout.table == named_table, len(layout.vendor.needs)

    others = [layout for layout in layouts if layout is not exposures and _is_convincing(layout)]
    whole = [layout for layout in others if not layout.missing]
    near = [layout for layout in others if len(layout.positions) > 3 or layout.table == named_table]
    if whole:
        best = max(whole, key=merit)
        describes = best.table in ("industry", "stocks") and not best.vendor.needs
        # A panel of factors often carries a sector or a listing date too.
        if describes and best.ignored and best.table != named_table and not exposures.missing:
            return exposures
        # A file of bars without dates is a mistake, not a list of stocks.
        return max([best, *(layout for layout in near if not best.vendor.needs)], key=merit)
    if not near and exposures.positions and exposures.ignored and (not others or not exposures.missing):
        return exposures
    return max(near or others, key=merit, default=None)


def _as_index(bars: Layout, vendor: Vendor) -> Layout:
    ours = {"code": "index_code", "date": "date", "close": "close"}
    positions = {ours[column]: at for column, at in bars.positions.items() if column in ours}
    return Layout(
        vendor, bars.header, positions, {"close": 1.0}, tuple(ours[name] for name in bars.from_name)
    )


def _finished(layout: Layout, source: Source) -> Layout:
    """`layout` with a user's factors added, once no column that it reads is in doubt."""
    factors = layout.ignored if layout.table == "exposures" else []
    if "code" in layout.from_name and factors and all(map(code_in, factors)):
        raise InputError(f"{source}: this has a column per stock. Give each stock and date a row instead.")
    for name in factors:
        if name in (*RESERVED, *layout.positions, *layout.from_name, FILE, LINE):
            raise InputError(f"{source}: `{name}` can't name a factor, since our tables use it. Rename it.")
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            raise InputError(
                f"{source}: `{name}` can't name a factor, since it reads as a pattern. Rename it."
            )
    times = Counter(layout.header)
    for name in (*factors, *(layout.header[at] for at in layout.positions.values())):
        if name and times[name] > 1:
            raise InputError(f"{source}: the header has `{name}` twice. Rename or delete one.")
    positions = {**layout.positions, **{name: layout.header.index(name) for name in factors}}
    units = {**layout.units, **dict.fromkeys(factors, 1.0)}
    if layout.table == "bars" and "pre_close" in positions:
        # These serve only to derive it.
        for name in {"change", "return"} & set(positions):
            del positions[name], units[name]
    return replace(layout, positions=positions, units=units)
