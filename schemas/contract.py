"""Run a pandera contract, and turn a breach into one message: the table, the rule and a few rows."""

import pandera.polars as pa
import polars as pl
from pandera.constants import CHECK_OUTPUT_KEY
from pandera.errors import SchemaError, SchemaErrorReason

from factorglass.errors import FactorglassError
from factorglass.readers.messages import some_rows

# pandera registers its backends on first use, without a lock: have that happen before any thread starts.
pa.DataFrameSchema().get_backend(pl.DataFrame())


def rule(text: str, holds: pl.Expr) -> pa.Check:
    """A frame-wide check that `holds` is true or null on every row, in every column that it expands to."""
    return pa.Check(lambda data: data.lazyframe.select(holds), name=text, error=text)


def enforce(schema: pa.DataFrameSchema, rows: pl.DataFrame, error: type[FactorglassError]) -> None:
    """Raise `error` unless `rows` keep to `schema`. Safe to call from several threads."""
    try:
        schema.validate(rows)
    except SchemaError as breach:
        raise error(f"Table `{schema.name}` {_describe(breach, schema, rows)}") from None


def _describe(breach: SchemaError, schema: pa.DataFrameSchema, rows: pl.DataFrame) -> str:
    column = breach.schema.name if isinstance(breach.schema, pa.Column) else None
    match breach.reason_code:
        case SchemaErrorReason.COLUMN_NOT_IN_DATAFRAME:
            missing = [name for name, spec in schema.columns.items() if spec.required and name not in rows]
            return f"lacks the column `{'`, `'.join(missing)}`. It has: {', '.join(rows.columns[:30])}."
        case SchemaErrorReason.DUPLICATES if schema.unique:
            key = [name for name in schema.unique if name in rows]
            text, broken = f"each ({', '.join(key)}) appears once", rows.select(key).is_duplicated()
        case SchemaErrorReason.SERIES_CONTAINS_NULLS if column in rows.columns:
            values = rows[column]
            text = f"`{column}` has a value"
            broken = (values.fill_nan(None) if values.dtype.is_float() else values).is_null()
        case SchemaErrorReason.DATAFRAME_CHECK if _marks_rows(breach.check_output, rows):
            text, broken = breach.check.error or breach.check.name, ~breach.check_output[CHECK_OUTPUT_KEY]
            text = f"`{column}` {text}" if column else text
        case _:
            return f"breaks its contract: {breach}"
    return f'breaks the rule "{text}" in {some_rows(rows.filter(broken), text)}'


def _marks_rows(output: object, rows: pl.DataFrame) -> bool:
    return isinstance(output, pl.DataFrame) and output.height == rows.height
