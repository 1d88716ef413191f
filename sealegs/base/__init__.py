"""What every other package builds on: errors, conventions, kernel compilation and file writing."""
