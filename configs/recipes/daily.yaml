# One set of models for each trading day: a ridge with shrunk sector effects, and small boosters on top of it.
# These settings were chosen on 2012, 2014 and 2016.
factors: [wp.*, recent.*, supplied]
preprocessing: {outliers: keep, gaps: keep, scale: normal}
label: {prices: open_to_close, horizon: 1}
windows: {kind: daily, average: 10}
models:
  linear:
    kind: linear
    sectors: [1, 2, 3]
    alpha: 350
    sector_alpha: 22
    weight_by: {wp.idvol: -0.2, wp.retnmax: -0.2}  # a volatile stock's return says less
  xgboost:
    kind: xgboost
    boost_from: linear
    max_factors: 16
    n_estimators: 8
    max_depth: 3
    learning_rate: 0.3
    max_bin: 24
    min_child_weight: 15
    reg_lambda: 50
  lightgbm:
    kind: lightgbm
    boost_from: linear
    max_factors: 32
    extra_trees: true
    n_estimators: 16
    max_depth: 5
    learning_rate: 0.2
    max_bin: 16
    min_child_samples: 5
    reg_lambda: 50
pruning: {method: post, shuffles: 3, refit_on_validation: true}
blend: {xgboost-pruned: 0.5, lightgbm-pruned: 0.5}
