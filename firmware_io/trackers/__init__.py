"""Motion trackers: their addresses, ports, start-up sequences and wire formats."""
