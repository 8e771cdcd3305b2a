"""Every built-in factor by name, and the choice of those that the inputs allow."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from factorglass.errors import SettingsError, nearest
from factorglass.factors.analyst import ANALYST_FACTORS
from factorglass.factors.base_model import BASE_FACTORS
from factorglass.factors.definition import Factor
from factorglass.factors.huatai import HUATAI_FACTORS
from factorglass.factors.recent import RECENT_FACTORS
from factorglass.factors.white_paper import WHITE_PAPER_FACTORS

FACTORS: dict[str, Factor] = {
    factor.name: factor
    for factor in (*WHITE_PAPER_FACTORS, *HUATAI_FACTORS, *RECENT_FACTORS, *ANALYST_FACTORS, *BASE_FACTORS)
}


def choose_factors(
    patterns: Sequence[str], columns: frozenset[str]
) -> tuple[list[Factor], dict[str, tuple[str, ...]]]:
    """The factors that match any of the names or globs and can be computed from `columns`, and the rest.

    The first are in catalogue order; the rest map to the columns that each lacks. Of two names for the
    same quantity only the earlier is kept, since a model would split its credit between them.
    """
    wanted: set[str] = set()
    for pattern in patterns:
        matches = [name for name in FACTORS if fnmatchcase(name, pattern)]
        if not matches:
            raise SettingsError(f"No built-in factor matches {pattern!r}. {nearest(pattern, FACTORS)}")
        wanted.update(matches)
    chosen, left_out, seen = [], {}, set()
    for name, factor in FACTORS.items():
        if name not in wanted or factor.compute in seen:
            continue
        seen.add(factor.compute)
        if absent := tuple(column for column in factor.inputs if column not in columns):
            left_out[name] = absent
        else:
            chosen.append(factor)
    return chosen, left_out
