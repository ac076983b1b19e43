"""Operating devices: their links, tuning, playback, recording and manual control."""
