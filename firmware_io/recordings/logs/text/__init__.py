"""A table's text: its header, and its rows as numbers."""
