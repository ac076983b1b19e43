"""Evolved spiking pilots."""

KERNELS = f"{__name__}.service.warm_up"
ROVER_KERNELS = f"{__name__}.method.rover_sight"
