"""Finding, reading and repairing a table's time column."""
