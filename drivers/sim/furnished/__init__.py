"""`sim://rover`: a rover with an ordinary camera, in rooms with furniture."""
