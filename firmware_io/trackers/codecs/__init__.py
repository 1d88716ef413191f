"""One module a wire format, each with the kernel `decode(state, data, arrival_s, out)`.

It writes samples to `out` and returns how many it wrote and how many bytes it is done with.
"""
