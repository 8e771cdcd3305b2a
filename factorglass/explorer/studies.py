"""Which studies a store offers the explorer. Light to import, so that a mistake is told before it starts."""

from factorglass.errors import StoreError
from factorglass.store.manifest import INPUTS
from factorglass.store.reader import StoreReader


def study_names(reader: StoreReader) -> list[str]:
    return [name for name in reader.names() if name != INPUTS]


def first_study(reader: StoreReader, name: str | None) -> str:
    """The study to show when an address names none: `name`, or else the store's first."""
    names = study_names(reader)
    if not names:
        raise StoreError(f"No study is published in {reader.store.root}. Start with `factorglass run`.")
    if name and name not in names:
        reader.published(name)  # raises for an unknown name, with the nearest ones
        raise StoreError(f"{name!r} has no fitted model to explain.")
    return name or names[0]
