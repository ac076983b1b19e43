"""Runs in the workspace, and the files of genomes, recipes and curves."""
