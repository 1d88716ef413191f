"""A study's folder: whose each recording is, in which condition, and how they felt."""
