"""The window's state, in `walkway`, and the parts of the labeller that it holds."""
