"""The systems that the library is built for."""

from dataclasses import dataclass

LIBRARY_NAME = "libsealegs.so"
HEADER_NAME = "sealegs.h"
PREFIX = "sealegs_"  # of every symbol that the library exports


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str  # the oldest that has to run it
    page_bytes: int  # the largest in use
    libc: str = "libc.so.6"
    libm: str = "libm.so.6"


TARGETS = {
    # Without all four parts of its triple, LLVM uses x18, which Android reserves.
    "android-arm64": Target(
        "aarch64-unknown-linux-android29", "generic", 16384, "libc.so", "libm.so"
    ),
    "linux-arm64": Target("aarch64-unknown-linux-gnu", "generic", 65536),
    "linux-x86_64": Target("x86_64-unknown-linux-gnu", "x86-64-v2", 4096),
}
