"""Reading a table from any logger. Start at `table`."""
