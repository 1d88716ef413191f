"""Commands that train, score, export and compile models."""
