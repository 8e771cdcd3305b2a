# Formulas mined each January, combined by a forest, and blended with a model of the traditional factors.
factors: [ht.*]
mining:
  target: rank
  population: 700
  tournament: 10
  subtree_mutation: 0.2
  point_mutation: 0.2
  shortlist: 400
  admit_per_round: 20
sampling: 10
universe: {exclude_st: true, min_listed_days: 91}
preprocessing:
  outliers: mad
  gaps: industry
  neutralise: [industry, size]
  scale: zscore
label: {prices: close, horizon: 20, daily_percent: false, tradable_only: true}
windows: {kind: rolling, train_months: 72, min_months: 36, retrain_months: [1, 7], folds: 2, fold_months: 6}
models:
  forest:
    kind: forest
    factors: [gp.*]
    target: rank
    metric: rank_ic
    subsample: 0.1
    colsample_bytree: 0.3
    min_child_samples: 100
    grid: {max_depth: [5, 8]}
  xgboost:
    kind: xgboost
    factors: ["*", "!gp.*"]
    target: rank
    max_depth: 4
    max_bin: 32
    colsample_bytree: 0.3
    min_child_weight: 300
blend: {forest: 0.5, xgboost: 0.5}
evaluation: {factors: [gp.*]}
portfolios:  # each is traded on the blend, and on xgboost alone
  - {name: 0.3% cap, model: "[bx]*", kind: csi300, max_deviation: 0.003, max_squared_weight: null, rebalance_days: 20}
  - {name: 0.5% cap, model: "[bx]*", kind: csi300, max_deviation: 0.005, max_squared_weight: null, rebalance_days: 20}
  - {name: 1% cap, model: "[bx]*", kind: csi300, max_deviation: 0.01, max_squared_weight: null, rebalance_days: 20}
  - {name: 2% cap, model: "[bx]*", kind: csi300, max_deviation: 0.02, max_squared_weight: null, rebalance_days: 20}
