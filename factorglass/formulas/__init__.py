"""A language for price and volume factors, such as `ts_corr(high, low, 20)`."""

from factorglass.formulas.factor import as_factor
from factorglass.formulas.parser import parse
from factorglass.formulas.table import compute
from factorglass.formulas.tree import Formula

__all__ = ["Formula", "as_factor", "compute", "parse"]
