"""The rows of a study: its dates, its stocks and their raw factors."""
