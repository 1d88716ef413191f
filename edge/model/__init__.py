"""A model file, what it holds, and the interpreter that runs its network."""
