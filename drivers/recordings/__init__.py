"""Recordings: MCAP files in the standard schemas of Foxglove, and other programs' bags."""
