"""An ONVIF camera in a simulated room, or on the simulated gimbal."""
