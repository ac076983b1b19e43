"""ONVIF cameras: finding them, their pictures, and their pan, tilt and zoom."""
