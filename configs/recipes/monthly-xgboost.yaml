# The published stock picker: each month's best 30% against its worst 30%, retrained every January.
factors: [ht.*, supplied]
sampling: month
universe: {exclude_st: true, min_listed_days: 91}
preprocessing:
  signed: true
  outliers: mad
  gaps: industry
  neutralise: [industry, size]
  scale: zscore
  supplied_clean: true
label: {prices: close, horizon: next, daily_percent: false, tradable_only: true}
windows: {kind: rolling, train_months: 72, retrain_months: [1], folds: 2, fold_months: 6}
models:
  xgboost:
    kind: xgboost
    target: class
    n_estimators: 100
    grid:
      learning_rate: [0.025, 0.05, 0.075]
      max_depth: [3, 5]
      subsample: [0.8, 0.85, 0.9]
evaluation: {factors: ["*"]}
