"""`python -m sealegs` is the `sealegs` command."""

from edge.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
