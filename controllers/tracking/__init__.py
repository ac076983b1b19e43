"""Following one target from picture to picture, for any job. `tracker.Tracker` is the way in."""

KERNELS = f"{__name__}.features"
