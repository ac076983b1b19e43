"""What runs on a connected gimbal."""
