"""Cleaning of raw factors, always within one date."""
