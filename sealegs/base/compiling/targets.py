"""The systems that the library is built for."""

from dataclasses import dataclass

HEADER_NAME = "sealegs.h"
PREFIX = "sealegs_"  # of every symbol that the library exports


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str = "generic"  # the oldest that has to run it
    library_name: str = "libsealegs.so"  # its ending says how it is linked
    features: str = ""
    # These are for ELF alone.
    page_bytes: int = 4096  # the largest in use
    libc: str = "libc.so.6"
    libm: str = "libm.so.6"


TARGETS = {
    # Without all four parts of its triple, LLVM uses x18, which Android reserves.
    "android-arm64": Target(
        "aarch64-unknown-linux-android29", page_bytes=16384, libc="libc.so", libm="libm.so"
    ),
    "linux-arm64": Target("aarch64-unknown-linux-gnu", page_bytes=65536),
    "linux-x86_64": Target("x86_64-unknown-linux-gnu", "x86-64-v2"),
    "windows-x86_64": Target("x86_64-pc-windows-msvc", "x86-64-v2", "sealegs.dll"),
    "macos-arm64": Target("arm64-apple-macos11", "apple-m1", "libsealegs.dylib"),
    "web": Target(
        "wasm32-unknown-unknown",
        "mvp",
        "sealegs.wasm",
        "+bulk-memory,+bulk-memory-opt,+sign-ext,+nontrapping-fptoint,+simd128",
    ),
}
