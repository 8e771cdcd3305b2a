"""The sizes past which input is refused."""

from factorglass.errors import InputError

MAX_FILES = 500_000
MAX_COLUMNS = 5_000
MAX_TEXT_BYTES = 8 * 2**30
# These are parsed whole, into many times their size.
MAX_WORKBOOK_BYTES = 2 * 2**30
MAX_JSON_BYTES = 2**29
HEADER_ROWS = 30
"""The header must be among a file's first rows."""


def refuse_past(limit: int, size: int, what: str, where: object) -> None:
    if size > limit:
        raise InputError(f"{where}: {size:,} {what} is past the limit of {limit:,}. Split it up.")
