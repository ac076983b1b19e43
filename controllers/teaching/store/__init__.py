"""Demonstrations, skills and extractors as files."""
