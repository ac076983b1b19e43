"""Floor plans: a robot's standard room, or one that a user describes in a TOML file."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import numpy.typing as npt
from pydantic import Field, model_validator

from lobula.drivers.address import Address
from lobula.drivers.bodies import BODIES, Body
from lobula.drivers.documents import Document, Section
from lobula.drivers.errors import LobulaError
from lobula.drivers.sim.catalogue import body_at

VERSION = 1
MAX_WALLS = 200
# The levels at which a K213 camera sees black and white paper.
BLACK, WHITE = 50, 245

_MOST_STRIPES = 20_000
_MOST_TEXTURE_PIXELS = 4096
_START_GRID = 48
_START_CLEARANCE = 0.5  # of the most that the room offers

Metres = Annotated[float, Field(ge=-1000, le=1000)]
Level = Annotated[int, Field(ge=0, le=255)]
Polygon = Annotated[tuple[tuple[Metres, Metres], ...], Field(min_length=3, max_length=MAX_WALLS)]
Points = npt.NDArray[np.float64]


class Stripes(Section):
    """Wallpaper of dark and light stripes, of random widths in metres."""

    narrowest: float = Field(0, ge=0, le=100)
    widest: float = Field(0, ge=0, le=100)
    """Both are 0 for the robot's own."""
    dark: Level = BLACK
    light: Level = WHITE

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if bool(self.narrowest) != bool(self.widest):
            raise ValueError("give both narrowest and widest, or neither")
        if self.narrowest > self.widest:
            raise ValueError("narrowest exceeds widest")
        return self


class Texture(Section):
    """Wallpaper from an image, which repeats every `width` metres."""

    image: str
    width: float = Field(ge=0.01, le=1000)
    levels: tuple[Level, ...] = ()
    """The image's horizon. A stored run keeps it, and so no longer needs the image."""


def _sides(polygon: Points) -> Points:
    return np.roll(polygon, -1, axis=0) - polygon


def _cross(a: Points, b: Points) -> Points:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _inside(points: Points, polygon: Points) -> npt.NDArray[np.bool_]:
    to_corners = polygon - points[:, None]
    to_next = np.roll(to_corners, -1, axis=1)
    turns_rad = np.arctan2(_cross(to_corners, to_next), (to_corners * to_next).sum(axis=2))
    return np.asarray(abs(turns_rad.sum(axis=1)) > np.pi)


class FloorPlan(Document):
    """Lengths are in metres. With neither stripes nor a texture, it has the robot's stripes."""

    version: int = Field(ge=1)
    outline: Polygon
    obstacles: tuple[Polygon, ...] = ()
    stripes: Stripes | None = None
    texture: Texture | None = None

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.stripes and self.texture:
            raise ValueError("give stripes or a texture, not both")
        if sum(map(len, (self.outline, *self.obstacles))) > MAX_WALLS:
            raise ValueError(f"obstacles: the most is {MAX_WALLS} corners, with the outline's")
        names = ("outline", *(f"obstacles[{place}]" for place in range(len(self.obstacles))))
        for name, polygon in zip(names, self.polygons, strict=True):
            sides = _sides(polygon)
            to_starts = polygon - polygon[:, None]
            straddles = _cross(sides[:, None], to_starts) * _cross(
                sides[:, None], to_starts + sides
            )
            if ((straddles < -1e-12) & (straddles.T < -1e-12)).any():
                raise ValueError(f"{name}: two walls cross. List the corners in order around it")
            if abs(_cross(polygon, sides).sum()) < 1e-8:
                raise ValueError(f"{name}: it encloses nothing")
            if name != "outline" and not _inside(polygon, self.polygons[0]).any():
                raise ValueError(f"{name}: it is outside the outline")
        return self

    @classmethod
    def load(cls, path: Path) -> Self:
        """Raises `LobulaError`, naming the field that is wrong."""
        plan = cls.from_json(path) if path.suffix == ".json" else cls.from_toml(path)
        return plan.with_texture_from(path.parent)

    def with_texture_from(self, folder: Path) -> Self:
        """With its picture read, where it has one. Raises `LobulaError` if that cannot be done."""
        if self.texture is None or self.texture.levels:
            return self
        from lobula.drivers.cameras.photos import read_photo

        photo = np.atleast_3d(read_photo(folder / self.texture.image))
        horizon = photo[len(photo) // 2, :: -(-photo.shape[1] // _MOST_TEXTURE_PIXELS)]
        levels = tuple(horizon.mean(axis=1).round().astype(int).tolist())
        return self.model_copy(
            update={"texture": self.texture.model_copy(update={"levels": levels})}
        )

    @property
    def polygons(self) -> list[Points]:
        """The outline, then the obstacles, without any corner that repeats the one before."""
        polygons = (np.array(each, float) for each in (self.outline, *self.obstacles))
        return [polygon[np.hypot(*_sides(polygon).T) > 1e-6] for polygon in polygons]

    def stripes_for(self, body: Body) -> Stripes:
        stripes = self.stripes or Stripes(narrowest=0, widest=0)
        own = {"narrowest": body.narrowest_stripe_m, "widest": body.widest_stripe_m}
        return stripes if stripes.widest else stripes.model_copy(update=own)

    @property
    def axis(self) -> tuple[float, float]:
        """The direction of the outline's longest wall."""
        sides = _sides(self.polygons[0])
        lengths_m = np.hypot(*sides.T)
        along_x, along_y = (sides / lengths_m[:, None])[lengths_m.argmax()].tolist()
        return along_x, along_y

    @property
    def length_m(self) -> float:
        """Along its axis or across it, whichever is more."""
        along_x, along_y = self.axis
        turned = self.polygons[0] @ np.array([[along_x, -along_y], [along_y, along_x]])
        return float(np.ptp(turned, axis=0).max())

    def check_fits(self, body: Body) -> None:
        """Raises `LobulaError` if the robot cannot be tried in it."""
        perimeter_m = sum(np.hypot(*_sides(polygon).T).sum() for polygon in self.polygons)
        if not self.texture and perimeter_m / self.stripes_for(body).narrowest > _MOST_STRIPES:
            raise LobulaError(
                f"The room's {perimeter_m:g} m of wall could hold over {_MOST_STRIPES:,} stripes. "
                "Check that its lengths are in metres, or widen stripes.narrowest."
            )
        if start_places(self)[1] < body.length_m * 0.6:
            raise LobulaError(f"The room is too tight for a robot {body.length_m:g} m long.")


@lru_cache(maxsize=8)
def standard_plan(body: Body) -> FloorPlan:
    length_m, width_m = body.room_length_m, body.room_width_m
    return FloorPlan(
        version=VERSION, outline=((0, 0), (length_m, 0), (length_m, width_m), (0, width_m))
    )


@lru_cache(maxsize=1024)
def start_places(plan: FloorPlan) -> tuple[Points, float]:
    """Places on the floor that are well clear of walls, and how clear the worst of them is."""
    outline, *obstacles = plan.polygons
    axes = np.linspace(outline.min(axis=0), outline.max(axis=0), _START_GRID).T
    places = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    free = _inside(places, outline)
    for obstacle in obstacles:
        free &= ~_inside(places, obstacle)
    offsets = places[:, None] - np.concatenate(plan.polygons)
    sides = np.concatenate([_sides(polygon) for polygon in plan.polygons])
    along = ((offsets * sides).sum(axis=2) / (sides**2).sum(axis=1)).clip(0, 1)
    clearances_m = np.linalg.norm(offsets - along[..., None] * sides, axis=2).min(axis=1) * free
    least_m = float(clearances_m.max()) * _START_CLEARANCE
    return places[clearances_m >= least_m], least_m


def plan_at(address: Address) -> FloorPlan | None:
    """The room that a simulator's address names, checked for its robot. None if it names none."""
    body = BODIES[body_at(address)]
    if "room" not in address.options:
        return None
    plan = FloorPlan.load(Path(address.options["room"]).expanduser())
    plan.check_fits(body)
    return plan
