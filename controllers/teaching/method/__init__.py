"""Learning a skill from demonstrations, and choosing actions by it."""
