"""A table as a CSV file that a spreadsheet opens safely."""

import io
import re

import polars as pl

# A spreadsheet would run such a cell as a formula, or strip a code of its zeros.
_NOT_TEXT = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n]|0\d+$)"


def csv_bytes(rows: pl.DataFrame) -> bytes:
    """UTF-8 with the mark that Excel needs for Chinese. Risky text gets a leading apostrophe."""
    text = pl.col(pl.String)
    safe = rows.with_columns(
        text.str.replace(_NOT_TEXT, "'${1}"), pl.col(pl.Float32, pl.Float64).fill_nan(None)
    )
    buffer = io.BytesIO()
    safe.rename(lambda name: re.sub(_NOT_TEXT, r"'\1", name)).write_csv(buffer, include_bom=True)
    return buffer.getvalue()
