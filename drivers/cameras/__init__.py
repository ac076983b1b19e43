"""Devices that offer a camera and nothing else."""
