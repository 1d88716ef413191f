"""Bytes to samples: wire codecs, transports and recording files."""
