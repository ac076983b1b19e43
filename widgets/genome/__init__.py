"""The Genome panel."""
