"""A live run: the loop that reads sources, and what it does with their input."""
