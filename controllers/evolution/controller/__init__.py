"""The window's side of evolution."""
