"""The contract of every table that a study makes."""

import polars as pl

from factorglass.alpha.tables import TABLES as ALPHA_TABLES
from factorglass.evaluation.tables import TABLES as EVALUATION_TABLES
from factorglass.market.checks import FINDINGS
from factorglass.market.industry import LEVELS
from schemas.artifact_contract import Contract
from schemas.mining import MINING_CONTRACTS
from schemas.portfolios import PORTFOLIO_CONTRACTS

_STOCK = {"date": pl.Date, "code": pl.String}
_MODEL = {"date": pl.Date, "model": pl.String}
_SCORED = {**_STOCK, "model": pl.String}
_ERRORS = {"stocks": pl.Int64, "squared_error": pl.Float64, "baseline_error": pl.Float64}
_SPLITS = {"`split` is train, valid or test": pl.col("split").is_in(["train", "valid", "test"])}

_STUDY_CONTRACTS = (
    Contract(
        "exposures",
        "Each stock's raw factors, as known at the date's close.",
        _STOCK,
        tuple(_STOCK),
        factors=pl.Float64,
    ),
    Contract(
        "features",
        "The factors after preprocessing, as the models read them, with sectors and log market value.",
        {**_STOCK, **dict.fromkeys(LEVELS, pl.String), "log_size": pl.Float64},
        tuple(_STOCK),
        nullable=(*LEVELS, "log_size"),
        factors=pl.Float32,
    ),
    Contract(
        "labels",
        "The return that followed each date. A row appears once it is known, at the close of `label_end`.",
        {**_STOCK, "label": pl.Float64, "label_end": pl.Date},
        tuple(_STOCK),
        rules={"`label_end` is after `date`": pl.col("label_end") > pl.col("date")},
    ),
    Contract(
        "scores",
        "A forecast that was known at the date's close. A classifier's is a probability.",
        {**_SCORED, "score": pl.Float64},
        tuple(_SCORED),
    ),
    Contract(
        "fitted",
        "Daily studies: the date's fit to the return that followed. Hindsight, never tradable. "
        "A stock without a label has no split.",
        {**_SCORED, "value": pl.Float64, "split": pl.String},
        tuple(_SCORED),
        nullable=("split",),
        rules=_SPLITS,
    ),
    Contract(
        "shap",
        "Each factor's contribution. With `base` a row sums to the score, or in a daily study to the fitted "
        "value; for a classifier, to its log-odds. `sector` stands for all sector dummies.",
        {**_SCORED, "base": pl.Float32},
        tuple(_SCORED),
        factors=pl.Float32,
        factor_gaps=False,
    ),
    Contract(
        "importance",
        "Mean absolute SHAP value, the rise in validation MSE when shuffled, total gain, and splits.",
        {**_MODEL, "factor": pl.String, "method": pl.String, "value": pl.Float64},
        (*_MODEL, "factor", "method"),
        rules={
            "`method` is shap, permutation, gain or splits": pl.col("method").is_in(
                ["shap", "permutation", "gain", "splits"]
            )
        },
    ),
    Contract(
        "errors",
        "Daily studies: each fit's summed squared error, beside that of the training stocks' mean. "
        "The model `sectors` knows nothing but sectors.",
        {**_MODEL, "split": pl.String, **_ERRORS},
        (*_MODEL, "split"),
        rules=_SPLITS,
    ),
    Contract(
        "factor_returns",
        "Daily studies: the linear coefficients. The factor `(market)` is the intercept.",
        {**_MODEL, "factor": pl.String, "value": pl.Float64, "t_stat": pl.Float64},
        (*_MODEL, "factor"),
        nullable=("t_stat",),
    ),
    Contract(
        "pruned",
        "The factors that a pruned or selected model was fitted without, by the window's date.",
        {**_MODEL, "factor": pl.String},
        (*_MODEL, "factor"),
    ),
    Contract(
        "pruning_curve",
        "Daily studies: the test error of a refit for each strength `k` of pruning. Hindsight.",
        {**_MODEL, "k": pl.Int64, "dropped": pl.Int64, **_ERRORS},
        (*_MODEL, "k"),
    ),
    Contract(
        "tuning",
        "The settings that a grid or a walk chose, by the window's date.",
        {**_MODEL, "setting": pl.String, "value": pl.Float64},
        (*_MODEL, "setting"),
    ),
    Contract(
        "selection",
        "Each setting that a selector tried, the features that it kept, and the validation metric.",
        {**_MODEL, "setting": pl.Float64, "features": pl.Int64, "merit": pl.Float64, "chosen": pl.Boolean},
        (*_MODEL, "setting"),
        nullable=("setting",),
    ),
    Contract(
        "checks",
        "Oddities in the bars of the published dates. `code` is null for one that concerns a whole day.",
        FINDINGS,
        (),
        nullable=("code",),
    ),
)
_EVALUATION_CONTRACTS = tuple(
    Contract(
        name,
        table.description,
        table.schema,
        table.key,
        nullable=tuple(column for column in table.schema if column not in table.key),
    )
    for name, table in (EVALUATION_TABLES | ALPHA_TABLES).items()
)

CONTRACTS = {
    contract.name: contract
    for contract in (*_STUDY_CONTRACTS, *_EVALUATION_CONTRACTS, *PORTFOLIO_CONTRACTS, *MINING_CONTRACTS)
}
