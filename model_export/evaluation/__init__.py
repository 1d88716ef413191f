"""Scoring and calibrating models on people they have not seen."""
