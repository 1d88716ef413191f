"""Everything from a sample to event values, as numba code over state that the caller owns."""
