"""What a user can do, from the window, a command or a script."""
