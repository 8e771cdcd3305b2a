"""What the name of a file, of its sheet or of its folder says about its rows."""

from factorglass.readers.codes import code_in, ticker_in
from factorglass.readers.dates import date_in
from factorglass.readers.log import Source
from factorglass.readers.vendor import TABLES


def _names(source: Source) -> tuple[str, str]:
    """A file's name without its suffix, and its folder's."""
    *_, folder, file = "", *source.path.parts
    return file.rpartition(".")[0] or file, folder


def named_value(source: Source, column: str) -> str | None:
    """The code or date that a file's name, its sheet's, its title or its folder's gives to all its rows."""
    stem, folder = _names(source)
    if column == "date":
        # A title's date is as likely to be the day of the export.
        return date_in(source.sheet) or date_in(stem) or date_in(folder)
    return (
        code_in(source.sheet) or code_in(stem) or code_in(source.title) or code_in(folder) or ticker_in(stem)
    )


def name_hints(source: Source) -> tuple[tuple[str, ...], str | None]:
    """Which of a code and a date a file's name gives, and the table that it names."""
    named = tuple([column for column in ("code", "date") if named_value(source, column)])
    stem, folder = _names(source)
    words = [name.lower().rstrip("0123456789-_ .") for name in (source.sheet, stem)] + [folder.lower()]
    return named, next((word for word in words if word in TABLES), None)
