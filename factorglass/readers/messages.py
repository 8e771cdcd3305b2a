"""Short descriptions of rows and lists, for errors and notes."""

import re
from collections.abc import Iterable

import polars as pl
import polars.selectors as cs

SHOWN = 3
IDENTITY = ("index_code", "code", "date", "period_end", "announce_date", "ex_date", "start", "model")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Iterable[object], shown: int = SHOWN) -> str:
    """The first few of `names`, and how many more there are."""
    listed = [str(name)[:80] for name in names]
    more = f" and {len(listed) - shown:,} more" if len(listed) > shown else ""
    return ", ".join(listed[:shown]) + more


def some_rows(rows: pl.DataFrame, about: str = "") -> str:
    """How many `rows` there are, and the first few: whose they are, with the columns that `about` names."""
    head, words = rows.head(SHOWN), set(re.findall(r"\w+", about))
    identity = [name for name in IDENTITY if name in rows.columns]
    named = [name for name in rows.columns if name in words and name not in identity]
    odd = [values.name for values in head.select(cs.float()) if not values.is_finite().all()]
    details = list(dict.fromkeys(named + odd))[:6] or ([] if identity else rows.columns[:6])
    described = [
        " ".join(str(row[name]) for name in identity if row[name] is not None)
        + (f" ({', '.join(f'{name}={row[name]}' for name in details)})" if details else "")
        for row in head.iter_rows(named=True)
    ]
    more = "; ..." if rows.height > SHOWN else "."
    return f"{count(rows.height, 'row')}: {'; '.join(described)}{more}"
