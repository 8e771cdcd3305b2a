"""Names and globs, as settings use them to choose factors."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from factorglass.errors import SettingsError, nearest


def chosen(patterns: Sequence[str], names: Sequence[str], setting: str | None = None) -> list[str]:
    """The `names` that the patterns stand for, in their order. A pattern after `!` takes its matches out.

    With the name of a `setting`, a pattern that matches nothing is an error.
    """
    wanted: set[str] = set()
    for pattern in patterns:
        bare = pattern if pattern in names else pattern.removeprefix("!")
        matches = [bare] if bare in names else [name for name in names if fnmatchcase(name, bare)]
        if setting and not matches:
            raise SettingsError(f"In `{setting}`, no factor matches {bare!r}. {nearest(bare, names)}")
        wanted = wanted.union(matches) if bare == pattern else wanted.difference(matches)
    return [name for name in names if name in wanted]
