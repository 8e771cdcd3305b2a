"""How well a model's score, or any factor, predicts returns."""

from factorglass.evaluation.correlation import ic, rank_ic

__all__ = ["ic", "rank_ic"]
