"""Each factor's family, its family's colour, and a readable description."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple, Self

import polars as pl

from factorglass.figures.style import MUTED, plain
from factorglass.store.reader import Published

FAMILY_COLOURS = {
    "value": "#2b6cb0",
    "growth": "#2f8f5b",
    "profitability": "#7e57c2",
    "momentum": "#d1453b",
    "trading frictions": "#e07b1a",
    "financial liquidity": "#17a2b8",
    "leverage": "#8d6e63",
    "size": "#34495e",
    "volatility": "#d65db1",
    "turnover": "#f2b263",
    "recent trading": "#00897b",
    "technical": "#a3a32a",
    "price": "#79aede",
    "beta": "#f08a80",
    "holders": "#86c79a",
    "sentiment": "#b39ddb",
    "consensus": "#0f6b6b",
    "rating": "#a04000",
    "target price": "#5c6bc0",
    "title": "#ad1457",
    "formula": "#6b8e23",
    "mined": "#c9a000",
    "own": "#4a7fa5",
    "sector": MUTED,
    "market": "#52606d",
}
DESCRIBED = {"factor": "Factor", "family": "Family", "description": "Description"}
"""The headings of the columns of `Glossary.described`."""
BY_NAME = "(going by its name)"
"""Ends the description of a supplied factor that is named like a built-in one."""
# Two sources' words for the same family.
_SYNONYMS = {"valuation": "value", "quality": "profitability"}


class Entry(NamedTuple):
    family: str
    description: str


_NOT_FACTORS = {
    "sector": Entry("sector", "All sector effects together"),
    "(market)": Entry("market", "The intercept: the market's return"),
}


@cache
def _built_in() -> dict[str, Entry]:
    from factorglass.factors.catalogue import FACTORS  # brings in numba

    return {
        name: Entry(_SYNONYMS.get(factor.family, factor.family), factor.description)
        for name, factor in FACTORS.items()
    }


class Glossary:
    """Answers for any name. `formulas` maps the names of formula and mined factors to their text."""

    def __init__(self, formulas: Mapping[str, str] | None = None) -> None:
        self._formulas = formulas or {}

    @classmethod
    def of(cls, study: Published) -> Self:
        formulas = dict(study.manifest.recipe.get("formulas", {}))
        if study.has("mined"):
            pool = study.table("mined").select("factor", "sign", "formula").collect()
            formulas |= {name: text if sign > 0 else f"-({text})" for name, sign, text in pool.iter_rows()}
        return cls(formulas)

    def entry(self, factor: str) -> Entry:
        if factor.startswith("gp."):
            return Entry("mined", self._formulas.get(factor, "Found by formula mining"))
        if factor in self._formulas:
            return Entry("formula", self._formulas[factor])
        if known := _NOT_FACTORS.get(factor) or _built_in().get(factor):
            return known
        if factor.endswith("^2"):
            family, description = self.entry(factor.removesuffix("^2"))
            return Entry(family, f"{description}; standardised and squared")
        # Vendors' files of the Huatai factors use these names without the prefix.
        if namesake := _built_in().get(f"ht.{factor}") or _built_in().get(f"ht.{factor.upper()}"):
            return Entry(namesake.family, f"{namesake.description} {BY_NAME}")
        return Entry("own", "Supplied with the inputs")

    def described(self, rows: pl.DataFrame) -> pl.DataFrame:
        """`rows` with the family and the description of each one's `factor`."""
        entries = [self.entry(factor) for factor in rows["factor"]]
        return rows.hstack(pl.DataFrame(entries, dict.fromkeys(Entry._fields, pl.String), orient="row"))

    def family(self, factor: str) -> str:
        return self.entry(factor).family

    def description(self, factor: str) -> str:
        return self.entry(factor).description

    def colour(self, factor: str) -> str:
        return FAMILY_COLOURS.get(self.family(factor), MUTED)

    def hover(self, factor: str) -> str:
        """Two escaped lines for a Plotly hover label."""
        family, description = self.entry(factor)
        return f"<b>{plain(factor)}</b> ({family})<br>{plain(description)}"
