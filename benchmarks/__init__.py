"""Sealegs against its rivals, side by side in one run. Not installed."""
