"""Learning a route from the pictures of one walk, and finding the way along it."""
