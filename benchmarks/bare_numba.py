"""The floor for start-up: load one cached numba function, say so, and wait."""

import sys

import numba


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def successor(number: int) -> int:
    return number + 1


if __name__ == "__main__":
    print(successor(0), flush=True)
    sys.stdin.read()
