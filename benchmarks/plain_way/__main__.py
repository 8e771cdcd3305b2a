"""`python -m benchmarks.plain_way DATA OUT START END`: the models of `daily-plain`, explained by shap and
scikit-learn, with joblib on every core."""

import sys
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.plain_way.factors import factor_panel
from benchmarks.plain_way.one_day import study_day


def main(folder: Path, out: Path, start: str, end: str) -> None:
    panel = factor_panel(folder, pd.Timestamp(start), pd.Timestamp(end))
    days = [rows for _, rows in panel.groupby("date")]
    results = Parallel(n_jobs=-1)(
        delayed(study_day)(today, tomorrow) for today, tomorrow in zip(days, [*days[1:], None], strict=True)
    )
    out.mkdir(parents=True, exist_ok=True)
    panel.to_parquet(out / "exposures.parquet")
    for table in results[0]:
        pd.concat([result[table] for result in results if table in result]).to_parquet(
            out / f"{table}.parquet"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:5])
