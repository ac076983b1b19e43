"""The algorithms: clicks, suggestions, segmenters, steering, and their training."""
