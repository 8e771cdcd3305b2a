"""A report's sections. Each module's `sections` gives none for a study that lacks its tables."""
