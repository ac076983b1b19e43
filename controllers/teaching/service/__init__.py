"""What a user can do with demonstrations, walks and skills. Each function blocks."""
