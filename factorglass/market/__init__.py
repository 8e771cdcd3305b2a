"""Market data: the input tables, the calendar, the exchanges' rules and the gate that hides the future."""
