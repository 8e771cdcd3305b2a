"""Figures that explain one model on one date."""
