"""Measurements behind the figures in the docs. Not installed with the package."""
