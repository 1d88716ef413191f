"""From a logger's numbers to OpenXR poses that a body could have had."""
