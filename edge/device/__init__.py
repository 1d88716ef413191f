"""Checking a device, and installing the runtime on it as a systemd service."""
