"""Latency and cost of the runtime on this device. Needs only a plain install."""
