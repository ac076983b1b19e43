"""Photos, labels and models on the disk, and the formats of other tools."""
