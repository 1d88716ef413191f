"""Exporting a user's own Keras model."""
