"""What jobs ask of a camera, in the same words for all."""

from lobula.drivers.device import Description, Image
from lobula.drivers.errors import LobulaError

_LEAST_SIDE_PX = 8


def check_camera(description: Description) -> None:
    if not description.has_camera:
        raise LobulaError(f"{description.name} has no camera. Give it one under Set-up.")


def is_line(image: Image) -> bool:
    return bool(min(image.shape[:2]) < _LEAST_SIDE_PX)


def check_picture(image: Image, source: str) -> None:
    if is_line(image):
        raise LobulaError(
            f"{source} has a line camera, which shows too little. Use a camera that gives pictures."
        )
