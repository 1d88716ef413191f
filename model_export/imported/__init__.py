"""Exporting a user's own model."""
