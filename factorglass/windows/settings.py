"""The settings that tell a daily study from a rolling one."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Interval, MinLen

from factorglass.errors import SettingsError

Months = Annotated[int, Interval(ge=1, le=1200)]


@dataclass(frozen=True)
class Windows:
    kind: Literal["daily", "rolling"] = "daily"
    """`daily` fits each date alone and splits its stocks. The rest, but for `average`, is for `rolling`."""
    average: Annotated[int, Interval(ge=1, le=250)] = 1
    """A forecast is the mean of this many of the newest models known."""
    train_months: Months | None = 72
    """How far back training reaches; null for all history."""
    min_months: Months | None = None
    """The least history that will do; `train_months`, or else 12, unless set."""
    retrain_months: Annotated[tuple[Annotated[int, Interval(ge=1, le=12)], ...], MinLen(1)] = (1,)
    """The calendar months whose first date gets a new model."""
    retrain_every: Annotated[int, Ge(1)] | None = None
    """Instead: a new model every so many dates, counted from each January."""
    folds: Annotated[int, Interval(ge=0, le=20)] = 1
    fold_months: Months = 6
    fold_style: Literal["expanding", "blocks"] = "expanding"
    """Validate on the newest blocks of `fold_months` with only earlier rows, or on each of `folds` equal
    stretches with all the others."""
    fold_rows: Annotated[int, Ge(100)] | None = None
    """On a fold, a model or selector learns from a random sample of at most so many rows."""

    def __post_init__(self) -> None:
        if self.kind == "daily":
            return
        if self.train_months and self.months_needed > self.train_months:
            raise SettingsError("`min_months` can't exceed `train_months`.")
        if self.fold_style == "blocks" and self.folds == 1:
            raise SettingsError("Validating on blocks takes at least 2 `folds`.")
        if self.fold_style == "expanding" and self.folds * self.fold_months >= self.months_needed:
            raise SettingsError(
                f"{self.folds} folds of {self.fold_months} months leave nothing of {self.months_needed} "
                "months to train on. Lower `folds` or `fold_months`."
            )

    @property
    def months_needed(self) -> int:
        return self.min_months or self.train_months or 12
