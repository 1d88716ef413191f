"""The runtime's kernels and a stream model as one shared library, for apps without Python."""
