# What a family of factors adds to a base model. Of names joined by |, the first that the inputs allow is used.
factors: [an.* | CON_* | supplied]
alpha:
  base:
    - base.ROE | ROE_q
    - base.ROE_change | ROE_G_q
    - ht.ln_capital^2 | wp.size^2 | ln_capital^2
universe: {screen: {top_share: 0.8}}
preprocessing: {outliers: keep, gaps: keep, rank_first: true, neutralise: [industry, size], scale: zscore}
label: {prices: vwap, horizon: 20, tradable_only: true}
windows: {kind: rolling, train_months: 36, retrain_months: [6, 12], folds: 3, fold_style: blocks}
models:
  base: {kind: icir, target: residual, factors: [base], expected_return: true}
  linear:
    kind: icir
    target: residual
    factors: ["*", "!base"]
    stepwise_t: 2
    decorrelate: prediction
    expected_return: true
  lightgbm:
    kind: lightgbm
    target: residual
    decorrelate: label
    n_estimators: 200
    early_stopping_rounds: 20
    max_bin: 32
    min_child_samples: 200
    grid: {max_depth: [3, 5], learning_rate: [0.05, 0.1]}
    max_p_value: 0.025
    shrink: true
    expected_return: true
    match: mean
blend: {linear: 0.5, lightgbm: 0.5}
portfolios:
  - {kind: long-short, model: base, average_days: 20}
  - {kind: long-short, model: blend, with_base: true, average_days: 20}
# A model that is shrunk to nothing has equal scores for half a year, and that is its right forecast.
gate: {max_tied: 1}
