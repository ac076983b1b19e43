"""Recordings: MCAP files in the standard schemas of Foxglove."""
