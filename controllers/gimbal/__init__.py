"""Tracking with a gimbal, by a controller that Neural Fitted Q learns."""

KERNELS = f"{__name__}.method.forecast"
