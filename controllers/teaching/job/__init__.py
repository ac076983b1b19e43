"""The jobs that repeat what was taught: a driven task, or a walked route."""
