"""The tuned numbers of route following.

Evidence is how well a picture agrees with a key frame, in deviations of its agreement by chance.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class RouteTuning:
    """Chosen on walks by day, at night and in snow, and in the simulated park."""

    patches: int = 124
    """To a picture. Twice as many placed no better, and would not hold 10 Hz."""
    channels: int = 96
    """Kept of a patch's features. They are whitened, so that rare things count most."""
    surround_patches: float = 2.0
    """A patch counts by how it differs from so wide a surround, which light and season share."""
    edge_cells: tuple[float, float] = (2.5, 3.0)
    """Down and across, to a patch. Finer across, since that is what the robot steers by."""
    edge_weight: float = 0.7
    """Against the patches. Edges fail at night, but tell neighbouring places apart."""
    mean_view_prior: int = 15
    """Blank key frames that join the mean view, or on a short route it would hold its landmarks."""
    blur_cells: float = 0.7
    """Cells so far apart still count, since near things move against far ones."""
    same_view_likeness: float = 0.55
    """A frame whose edges are more like the last key frame's than this adds nothing."""
    same_view_shift: float = 0.04
    """Of the width. A hand sways less. Beyond it the walker has turned, which takes a key frame."""
    model_every_steps: int = 3
    """While the view stays the same. The patches are then at most 20 cm old."""
    most_shift: float = 0.4
    """Of the width. Beyond it too little overlaps."""
    most_rise: float = 0.225
    """Of the picture's mean side, for a phone that was held at another tilt."""
    far_shift_cost: float = 0.9
    """Evidence that the largest shift or rise must make up for, since it is the least likely."""
    zooms: tuple[float, ...] = tuple(2 ** (step / 6) for step in range(-6, 7))
    """How much larger the robot's camera may show things than the phone did."""
    zoom_evidence: float = 5.0
    """Beyond which a zoom gains merit. It is under what finds the route, which needs the zoom."""
    zoom_cost: float = 8.0
    """Merit that a zoom of 2 or of a half must make up for, so that chance does not bring it."""
    zoom_every_steps: int = 6
    """How often the next smaller and larger zoom are tried. While it is lost, all are."""
    zoom_memory: float = 0.93
    """Of a zoom's merit, at each try. In one picture, a larger zoom passes for being further on."""
    finding_evidence: float = 5.7
    """To find the route. The best key frame of another route seldom reaches it."""
    standing_evidence: float = 7.5
    """To find it away from the last known place by one view, whose chance likeness would recur."""
    keeping_evidence: float = 5.0
    """To stay on it. It is less, since only the few key frames nearby can pass by chance."""
    nats_per_evidence: float = 2.0
    """Well under what independent errors would give, since one picture is much like the next."""
    most_nats: float = 7.0
    """For the route in one picture, so that a few more can overturn it."""
    pace: tuple[float, ...] = (0.08, 0.42, 0.32, 0.14, 0.04)
    """The chance of going one key frame back in a step, of staying, and of going 1 to 3 on."""
    leaving: float = 0.01
    """The chance of leaving the route in a step."""
    joining: float = 0.1
    """The chance of coming back to it, anywhere."""
    place_within: int = 3
    """Key frames on each side of the likeliest, which must hold most of the belief."""
    compared: tuple[int, int] = (12, 100)
    """The likeliest key frames that a picture is compared with, while sure and while lost."""
    references: int = 9
    """Key frames from all along the route, which show the agreement by chance."""
    keys_ahead: int = 3
    """That it steers by too, so that it starts a bend where the walker did."""
    ground_likeness: float = 0.3
    """The cosine from which a patch is of the same ground as lies just ahead."""
    ground_keys: int = 15
    """Over which the walker's side of the path is averaged, since one picture is noisy."""
    ground_weight: float = 1.2
    """Against the shift. It brings a robot back to the walker's line within about 5 m."""
    speed: float = 0.8
    """Of the speed limit, which leaves room to steer."""
    walking_m_s: float = 1.0
    """The most, where the robot's speed is known. The pace above would not hold beyond it."""
    sharpest_turn: float = 0.3
    """Half the wheels' difference, as a share of that speed. Twice as much would weave."""
    arriving_gaps: float = 4.0
    """Between key frames, over which the reckoning of the end is averaged."""
    longest_gap: float = 2.5
    """In usual gaps. A longer time between two key frames was a pause."""
    usual_steps_a_gap: float = 6.0
    """Until the robot's own pace is known."""
    halting_shift: float = 0.25
    """At which it turns most sharply: on the spot, or for a car at full lock."""


TUNING = RouteTuning()
