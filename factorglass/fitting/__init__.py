"""The fit of one window: tuning, selection, pruning and the tables that describe it."""
