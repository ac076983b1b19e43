"""Operating a device by hand: finding, setting up, driving and recording it."""
