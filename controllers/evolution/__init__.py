"""Evolved spiking pilots."""

KERNELS = f"{__name__}.service.warm_up"
