"""The HTML report of a recording or an event log."""
