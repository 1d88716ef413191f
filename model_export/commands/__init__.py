"""The model subcommands. See `edge.cli` for what each module provides."""
