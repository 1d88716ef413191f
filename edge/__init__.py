"""Poses to events: the runtime that runs on the device."""

__version__ = "0.1.0"
