"""Programs that run on a robot."""
