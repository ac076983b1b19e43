"""Walkway following: labelling masks, training on them, and steering by them."""
