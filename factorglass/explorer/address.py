"""The query string of a URL, which holds the whole state of a view so that it can be shared."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import parse_qs, urlencode

from factorglass.errors import SettingsError, nearest

_LONGEST = 20_000


def query(**values: object) -> str:
    """A list repeats its key. Merged into an address, a blank removes its key."""
    return urlencode({key: value or "" for key, value in values.items()}, doseq=True)


@dataclass(frozen=True)
class Address:
    values: Mapping[str, Sequence[str]]

    @classmethod
    def parse(cls, search: str) -> Address:
        if len(search) > _LONGEST:
            raise SettingsError(f"The address is longer than {_LONGEST:,} characters.")
        return cls(parse_qs(search.removeprefix("?")))

    def text(self, key: str) -> str | None:
        return next(iter(self.values.get(key, ())), None)

    def texts(self, key: str) -> list[str]:
        return list(dict.fromkeys(self.values.get(key, ())))

    def number(self, key: str, default: int, low: int, high: int) -> int:
        text = self.text(key) or str(default)
        if not (text.isdecimal() and len(text) < 10 and low <= int(text) <= high):
            raise SettingsError(f"`{key}` must be a whole number from {low} to {high}, not {text!r}.")
        return int(text)

    def choice(self, key: str, options: Collection[str]) -> str:
        """The first option unless another is named."""
        text = self.text(key) or next(iter(options))
        if text not in options:
            raise SettingsError(f"There is no {key} {text!r}. {nearest(text, set(options))}")
        return text

    def link(self, **changes: object) -> str:
        """This address with some values changed; None removes one."""
        kept = {key: value for key, value in {**self.values, **changes}.items() if value}
        return f"?{query(**kept)}"
