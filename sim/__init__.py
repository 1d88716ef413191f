"""The bench: simulated wearers, tracker emulators, latency measurement and offline study."""
