"""The models that explain a series of actions and outcomes."""
