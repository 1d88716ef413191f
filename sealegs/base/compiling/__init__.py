"""From kernels to machine code, and from there back into Python."""
