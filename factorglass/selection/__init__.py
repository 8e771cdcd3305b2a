"""Choosing the features that a model gets to see."""
