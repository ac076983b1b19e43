"""Evolved spiking pilots."""
