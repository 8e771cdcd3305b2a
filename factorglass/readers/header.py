"""The names and units in a file's header."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

_MULTIPLES = {"": 1.0, "千": 1e3, "万": 1e4, "百万": 1e6, "亿": 1e8}
_MEASURES = {"": 1.0, "元": 1.0, "股": 1.0, "手": 100.0}
UNITS = {
    **{
        prefix + name: a * b
        for prefix, a in _MULTIPLES.items()
        for name, b in _MEASURES.items()
        if prefix + name
    },
    **dict.fromkeys(("yuan", "cny", "rmb", "usd", "hkd", "shares", "元/股", "点"), 1.0),
    **{"%": 0.01, "lots": 100.0, "thousands": 1e3, "millions": 1e6},
}
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_ROW_NUMBERS = re.compile(r"unnamed:\d+|indexlevel0")
DATA_PATTERN = r"^\W*([A-Za-z]{2,4}[.#]?)?\d"
"""How a number, a date or a code starts, and a title, a unit or a footer doesn't."""


@lru_cache(maxsize=2**14)
def split_header(cell: str) -> tuple[str, float | None]:
    """A header without its case, spaces, underscores and unit; and that unit, as in 成交额(万元) or 换手%.

    The name is empty for a blank header and for pandas' unnamed index.
    """
    name = re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", cell).casefold())
    for match in _BRACKETS.finditer(name):
        if match[1] in UNITS:
            return name.replace(match[0], ""), UNITS[match[1]]
    if len(name) > 1 and name.endswith("%"):
        return name[:-1], UNITS["%"]
    return "" if _ROW_NUMBERS.fullmatch(name) else name, None


def plain(cell: str) -> str:
    return split_header(cell)[0]


_starts_as_data = re.compile(DATA_PATTERN).match


def is_caption(cells: Sequence[str]) -> bool:
    """Whether a row under the header holds further names or units, as in CSMAR's and yfinance's files."""
    return list(cells[:1]) == ["Ticker"] or not any(map(_starts_as_data, cells))


def header_units(header: Sequence[str], captions: Sequence[Sequence[str]]) -> tuple[float | None, ...]:
    """Each column's unit, where its header or a row beneath states one."""
    units = [split_header(cell)[1] for cell in header]
    for row in captions:
        for position, cell in enumerate(row[: len(units)]):
            name, bracketed = split_header(cell)
            units[position] = units[position] or bracketed or UNITS.get(name)
    return tuple(units)
