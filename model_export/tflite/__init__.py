"""Keras layers to a TFLite flatbuffer: `layers` builds a `graph`, and `flatbuffer` writes it."""
