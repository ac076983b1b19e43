"""Finding what has changed in a picture, and where to turn next."""
