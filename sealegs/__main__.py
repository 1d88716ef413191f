"""`python -m sealegs` is the `sealegs` command."""

from sealegs.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
