"""A trial's scores, from what is known of each step: the truth in a simulator, or else sensors."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from lobula.controllers.evolution.method.recipe import Fitness
from lobula.drivers.bodies import PERIOD_S, Body
from lobula.drivers.kernels.basics import clip, load, store
from lobula.drivers.kernels.jit import kernel
from lobula.drivers.kernels.lanes import (
    LANES,
    Lanes,
    Record,
    aligned_zeros,
    load_row,
    maximum,
    minimum,
    sqrt,
    store_row,
    where,
)

SCORES = ("fitness", "speed_m_s", "clean", "crossed")
"""Its fitness; its mean forward speed; 1 if it never touched a wall; and 1 if, besides, it spanned
half the room's length, and a quarter in its last third."""

_STEP = ("x_m", "y_m", "forward_m_s", "turn", "contact", "gap_m")
_SUMS = ("earned", "travel", "touched", "haunt_x_m", "haunt_y_m", "crowding")
_TALLY = np.dtype(
    [(name, np.float32, LANES) for name in (*_STEP, *_SUMS)]
    + [(name, np.float32, (4, LANES)) for name in ("box_m", "late_box_m")]
)
_HAUNT_S = 10.0
_FULL_ROAM, _LEAST_SPAN, _FULL_SPAN = 0.25, 0.3, 0.58  # of the room's length
_WALL_MARGIN = 0.12  # of the standard room's width


class Tally(NamedTuple):
    """The caller fills `lanes` with each step's facts, and calls `count_step`."""

    lanes: Record
    cycles: int
    room_length_m: float
    margin_m: float
    top_speed_m_s: float
    speed: float
    enough_speed: float
    survival: float
    roaming: float
    span: float
    turn_penalty: float
    clearance: float
    contact_penalty: float
    end_at_contact: bool


def new_tally(fitness: Fitness, body: Body, seconds: float, room_length_m: float) -> Tally:
    lanes = aligned_zeros((1,), _TALLY)[0]
    lanes["box_m"] = lanes["late_box_m"] = -np.inf
    weights = {name: float(value) for name, value in fitness if name != "end_at_contact"}
    return Tally(
        lanes,
        max(round(seconds / PERIOD_S), 1),
        room_length_m,
        _WALL_MARGIN * body.room_width_m,
        body.top_speed_m_s,
        end_at_contact=fitness.end_at_contact,
        **weights,
    )


@kernel
def _widen(box_m: npt.NDArray[np.float32], x_m: Lanes, y_m: Lanes) -> None:
    """Its rows are the greatest x, -x, y and -y."""
    for row, value in enumerate((x_m, -x_m, y_m, -y_m)):
        store_row(box_m, row, maximum(load_row(box_m, row), value))


@kernel
def _span_m(box_m: npt.NDArray[np.float32]) -> Lanes:
    return maximum(load_row(box_m, 0) + load_row(box_m, 1), load_row(box_m, 2) + load_row(box_m, 3))


@kernel
def _roaming(tally: Tally, cycle: int) -> Lanes:
    """How far it is from where it has lately been. Circling on the spot earns little."""
    lanes, uptake = tally.lanes, PERIOD_S / _HAUNT_S if cycle else 1.0
    away_x, away_y = (
        load(lanes.x_m) - load(lanes.haunt_x_m),
        load(lanes.y_m) - load(lanes.haunt_y_m),
    )
    store(lanes.haunt_x_m, load(lanes.haunt_x_m) + away_x * uptake)
    store(lanes.haunt_y_m, load(lanes.haunt_y_m) + away_y * uptake)
    distance_m = sqrt(away_x * away_x + away_y * away_y) * (1 - uptake)
    return minimum(distance_m / (_FULL_ROAM * tally.room_length_m), 1.0)


@kernel
def count_step(tally: Tally, cycle: int) -> None:
    lanes = tally.lanes
    contact, forward_m_s = load(lanes.contact), load(lanes.forward_m_s)
    touched = maximum(load(lanes.touched), contact)
    store(lanes.touched, touched)
    store(lanes.travel, load(lanes.travel) + forward_m_s)
    _widen(lanes.box_m, load(lanes.x_m), load(lanes.y_m))
    if 3 * cycle >= 2 * tally.cycles:
        _widen(lanes.late_box_m, load(lanes.x_m), load(lanes.y_m))
    crowding = clip(1 - load(lanes.gap_m) / tally.margin_m, 0.0, 1.0)
    store(lanes.crowding, maximum(load(lanes.crowding), crowding))
    earned = (
        minimum(forward_m_s / tally.top_speed_m_s, tally.enough_speed) * tally.speed
        + tally.survival
        + _roaming(tally, cycle) * tally.roaming
        - abs(load(lanes.turn)) * tally.turn_penalty
        - contact * tally.contact_penalty
    )
    if tally.end_at_contact:
        earned = where(touched > 0, 0.0, earned)
    store(lanes.earned, load(lanes.earned) + earned)


@kernel
def _total(tally: Tally, scores: npt.NDArray[np.float32]) -> None:
    lanes, clean = tally.lanes, 1 - load(tally.lanes.touched)
    span, late_span = (
        _span_m(lanes.box_m) / tally.room_length_m,
        _span_m(lanes.late_box_m) / tally.room_length_m,
    )
    # The closest approach tells a near miss from a safe pass, where contacts are too rare to.
    prize = tally.span + (1 - load(lanes.crowding)) * tally.clearance
    bonus = clip((span - _LEAST_SPAN) / (_FULL_SPAN - _LEAST_SPAN), 0.0, 1.0) * clean * prize
    store_row(scores, 0, load(lanes.earned) / tally.cycles + bonus)
    store_row(scores, 1, load(lanes.travel) / tally.cycles)
    store_row(scores, 2, clean)
    store_row(scores, 3, where((span < 0.5) | (late_span < 0.25), 0.0, clean))


def total(tally: Tally) -> npt.NDArray[np.float32]:
    """By lane, then `SCORES`."""
    _total(tally, scores := np.empty((len(SCORES), LANES), np.float32))
    return scores.T
