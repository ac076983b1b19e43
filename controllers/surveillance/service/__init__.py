"""What a user can do in surveillance. Nothing heavy is loaded until a camera is watched."""
