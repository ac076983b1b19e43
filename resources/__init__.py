"""Data that ships with Lobula."""

from pathlib import Path

RECIPES = Path(__file__).parent / "recipes"
