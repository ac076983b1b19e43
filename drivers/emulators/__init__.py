"""Simulated robots behind each real protocol, written from its documents."""
