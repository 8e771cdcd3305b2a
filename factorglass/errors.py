"""The errors that users see. Each message names its cause and, where there is one, the remedy."""

from collections.abc import Iterable
from difflib import SequenceMatcher


class FactorglassError(Exception):
    """Base of every error that the command line prints as one message."""


class UserError(FactorglassError, ValueError):
    """A mistake that the user can correct. The command line exits with 2."""


class InputError(UserError):
    """An input file or table is unreadable, ambiguous or impossible."""


class SettingsError(UserError):
    """A recipe, a setting, a name or a date range is wrong."""


class StoreError(UserError):
    """A store is absent, damaged, too new, or lacks what was asked of it."""


class ContractError(FactorglassError):
    """A table that a stage made breaks its contract."""


class RunError(FactorglassError):
    """A run failed and published nothing. The command line exits with 1."""


def nearest(wanted: str, known: Iterable[str]) -> str:
    """A sentence that lists the known names closest to a mistyped one, to end a message with."""

    def likeness(name: str) -> tuple[float, str]:
        return SequenceMatcher(None, name.lower(), wanted.lower()).ratio(), name

    close = sorted(known, key=likeness, reverse=True)[:5]
    return f"Nearest: {', '.join(close)}." if close else "There are none."
