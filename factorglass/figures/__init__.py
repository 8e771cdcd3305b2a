"""Figures as plain Plotly dicts, each defined once for the reports and the explorer."""
