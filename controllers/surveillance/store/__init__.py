"""Alarms, clips, learned scenes and settings, as the workspace keeps them."""
