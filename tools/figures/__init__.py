"""The measurements in docs/evidence.md that have no rival."""
