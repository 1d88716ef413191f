"""Poses to events: the runtime that runs on the device."""
