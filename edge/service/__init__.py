"""The systemd service: its files, their templates, and installing them."""
