"""From poses to the network's input tensors."""
