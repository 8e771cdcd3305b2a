"""Options and output that several commands share."""

import re
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from factorglass.errors import SettingsError

if TYPE_CHECKING:
    from rich.console import Console

StorePath = Annotated[Path, typer.Option("--store", help="The store's folder.", show_default=False)]
StudyName = Annotated[str, typer.Argument(help="A published study.", show_default=False)]

# Year first only: 01/02/2013 means different days to different people.
_DATE = re.compile(r"(\d{4})[-/.年](\d{1,2})[-/.月](\d{1,2})日?|(\d{4})(\d{2})(\d{2})")


def parse_date(text: str | None, option: str) -> date | None:
    if text is None:
        return None
    if not (parts := _DATE.fullmatch(text.strip())):
        raise SettingsError(f"{option} is {text!r}. Write it year first, such as 2013-01-31.")
    try:
        return date(*(int(part) for part in parts.groups() if part))
    except ValueError as error:
        raise SettingsError(f"{option} is {text!r}, which is no date: {error}.") from None


def console(*, stderr: bool = False) -> "Console":
    """Users' names are printed as they are, never read as markup."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)
