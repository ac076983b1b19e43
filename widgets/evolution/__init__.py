"""The Evolution panel."""
