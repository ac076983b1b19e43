"""What the user points at."""

from typing import NamedTuple

from lobula.controllers.boxes import Box


class Click(NamedTuple):
    """A pixel that the user marked as belonging to the mask, or as not."""

    x_px: int
    y_px: int
    on: bool


Prompt = Click | Box
"""A box is dragged around something that is to be added."""
