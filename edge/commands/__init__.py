"""The runtime's subcommands. See `edge.cli` for what each module provides."""
