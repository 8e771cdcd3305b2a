"""How large the input is, and where its files lie."""

from dataclasses import dataclass
from pathlib import Path

TRADING_DAYS_A_YEAR = 243


@dataclass(frozen=True)
class Size:
    stocks: int
    years: int
    factors: int
    """Supplied at each month's end. A daily study computes as many from the bars."""
    as_shipped: bool
    """Recipes keep their own factors and models, and functions get only the scored days."""
    scored: int = 23
    """Recipes score their dates among the last so many trading days. Any 23 hold a month's end."""

    @property
    def days(self) -> int:
        return self.years * TRADING_DAYS_A_YEAR

    @property
    def disk_bytes(self) -> int:
        """A generous estimate of the inputs and the stores that exist at one time."""
        return self.stocks * (self.days * 600 + self.factors * (self.years * 400 + self.scored * 50))

    def inputs_in(self, folder: Path) -> Path:
        return folder / f"{self.stocks}-stocks-{self.years}-years-{self.factors}-factors"


# The monthly recipes train on the six years before a January.
SIZES = {"small": Size(50, 7, 70, as_shipped=True), "large": Size(5000, 10, 200, as_shipped=False)}
