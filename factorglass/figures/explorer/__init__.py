"""Figures that follow a study across dates and stocks. A point's `customdata` says where a click leads."""
