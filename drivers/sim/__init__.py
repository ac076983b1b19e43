"""Simulated robots and the rooms they move in."""
