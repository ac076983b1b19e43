"""What a user can do, from the window or from a command: track, learn and compare."""
