"""Fitting the forecast to self-reports."""
