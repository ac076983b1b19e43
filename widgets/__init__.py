"""The dock panels, and the views they share."""
