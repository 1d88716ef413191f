"""Scripts for maintainers: long checks, and rebuilding what ships. Not installed."""
