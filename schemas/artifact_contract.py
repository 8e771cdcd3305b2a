"""The form of an artifact table's contract."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandera.polars as pa
import polars as pl
import polars.selectors as cs

from factorglass.errors import ContractError
from schemas.contract import enforce, rule

DataType = pl.DataType | type[pl.DataType]


@dataclass(frozen=True)
class Contract:
    name: str
    description: str
    columns: Mapping[str, DataType]
    key: tuple[str, ...]
    """Unique together."""
    nullable: tuple[str, ...] = ()
    factors: DataType | None = None
    """The type of the further columns, one for each factor, in a table that has them."""
    factor_gaps: bool = True
    rules: Mapping[str, pl.Expr] = field(default_factory=dict)

    @cached_property
    def _value_rules(self) -> dict[str, pl.Expr]:
        rules = {
            "numbers are finite": pl.all_horizontal(True, cs.float().is_finite().fill_null(True)),
            **self.rules,
        }
        if self.factors and not self.factor_gaps:
            rules["every factor has a value"] = pl.all_horizontal(cs.exclude(*self.columns).is_not_null())
        return rules

    def _has_types(self, found: pl.Schema) -> bool:
        expected = {**dict.fromkeys(found, self.factors), **self.columns}
        return dict(found) == expected and found.names()[: len(self.columns)] == list(self.columns)

    @cached_property
    def _types(self) -> pa.Check:
        further = f", then only {self.factors}" if self.factors else ""
        text = (
            "the columns are " + ", ".join(f"{name}: {kind}" for name, kind in self.columns.items()) + further
        )
        return pa.Check(lambda data: self._has_types(data.lazyframe.collect_schema()), name=text, error=text)

    @cached_property
    def schema(self) -> pa.DataFrameSchema:
        """The contract rule by rule."""
        return pa.DataFrameSchema(
            {name: pa.Column(kind, nullable=name in self.nullable) for name, kind in self.columns.items()},
            checks=[self._types, *(rule(text, holds) for text, holds in self._value_rules.items())],
            unique=list(self.key) or None,
            name=self.name,
        )

    def _surely_holds(self, data: pa.PolarsData) -> bool:
        """A finite sum has only finite terms, and rows with distinct hashes are distinct."""
        rows = data.lazyframe.collect(engine="in-memory")
        if not self._has_types(rows.schema):
            return False
        for column in rows.iter_columns():
            may_lack = column.name in self.nullable if column.name in self.columns else self.factor_gaps
            if (column.has_nulls() and not may_lack) or (
                column.dtype.is_float() and not math.isfinite(column.sum())
            ):
                return False
        if self.key and rows[list(self.key)].hash_rows().n_unique() < len(rows):
            return False
        return not self.rules or all(
            rows.select(holds.all().alias(text) for text, holds in self.rules.items()).row(0)
        )

    @cached_property
    def _at_once(self) -> pa.DataFrameSchema:
        """The contract as one check, since pandera's cost is per column and per check, whatever the rows."""
        return pa.DataFrameSchema(checks=[pa.Check(self._surely_holds)], name=self.name)

    def enforce(self, rows: pl.DataFrame) -> None:
        """Raise a ContractError that names the table, the rule and a few rows, unless `rows` keep to it."""
        try:
            enforce(self._at_once, rows, ContractError)
        except ContractError:
            enforce(self.schema, rows, ContractError)
