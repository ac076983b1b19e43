"""What a user can do, for the window and the commands alike. Every function blocks."""
