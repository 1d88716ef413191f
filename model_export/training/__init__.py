"""The networks, and fitting them to a data set."""
