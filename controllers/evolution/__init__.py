"""Evolved spiking pilots."""

KERNELS = f"{__name__}.warm_up"
