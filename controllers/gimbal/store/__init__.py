"""Policies, transitions, recipes and stills, as files."""
