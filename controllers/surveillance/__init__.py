"""Surveillance by prediction error, on a camera that may be moving."""

KERNELS = f"{__name__}.method.change_detector"
