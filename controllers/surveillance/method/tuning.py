"""Every number that was chosen for the detection, with its unit and its reason.

A level is one of a colour's 256 steps. A deviation is a pixel's distance from its memory, counted
in its own noise. A contrast is the logarithm of a ratio of brightness, so 0.1 is about 10%.
Pixels are those of the working picture.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class DetectionTuning:
    """One setting serves every camera."""

    # What a pixel is allowed, beside the noise that it has learned.
    sensor_levels: float = 0.8
    """Rounding and compression, which a still or dark picture hides while it is learned."""
    shading_share: float = 0.04
    """Of its brightness, for faint shadows. A quarter of that is allowed to each colour alone."""
    slip_px: float = 0.15
    """The error of alignment. It is doubled once the camera has moved."""
    first_levels: float = 40.0
    """The noise of a pixel that was seen once. It shrinks with each further look."""
    memory_s: float = 20.0
    """Long against a creeping intruder, and short against the weather."""
    creep_ratio: int = 10
    """A faint change that lasts is no noise, and is learned so many times more slowly."""
    settled_frames: int = 30
    """What was seen less often than this gives way to what stands before it."""

    # What stands out.
    outline_deviations: float = 3.0
    """Noise alone seldom reaches it, once neighbours are averaged."""
    core_deviations: float = 4.0
    """Only pixels beyond it count, and no pixel teaches more than it."""
    sway_px: int = 2
    """How far leaves, and near things before a moving camera, shift against the memory."""
    soft_px: int = 11
    """Light varies smoothly over this width, and even a blurred figure does not."""
    explained_share: float = 0.3
    """An outline keeps over 0.4 of its deviation when the light is fitted around it."""
    noise_deviations: float = 2.0
    """What is left under it, once a harmless cause is allowed for, is noise."""
    outline_share: float = 0.4
    """New pixels for each one of a blob's outline. A cloud's shadow has hardly any."""
    most_clutter_ratio: float = 3.0
    """Snow and leaves raise the least area, but never so far as to blind the camera."""
    least_area_px: float = 20.0
    """Of new pixels, at the usual sensitivity: about a figure that is 12 pixels tall."""

    edge_share: float = 0.4
    """A mask ends where the change falls to this share of that just inside it."""

    # The light.
    black_levels: float = 12.0
    """Added before a logarithm, so that noise in the dark is not taken for contrast."""
    light_step_contrast: float = 0.05
    """The light follows a smaller change at once, and a larger one only where nobody is."""
    switch_contrast: float = 0.2
    """So much change within `patience_s` is a switch, and not the weather."""
    grey_levels: float = 1.0
    """Under infrared, the colours of most pixels differ by less."""
    dim_levels: float = 64.0
    """A camera that turns up its gain in the dark still stays below this."""

    # Visitors.
    flight_s: float = 0.5
    """An insect or a drop has crossed the picture by then."""
    patience_s: float = 2.0
    """For how long a visitor may be hidden, and a doubtful change stand before it is learned."""
    apart_share: float = 0.25
    """Of a thing's size: parts that are nearer are one thing, and a longer way is a move."""
    ghost_ratio: float = 2.0
    """An outline that is so much stronger in the memory is of something that has left."""
    parked_s: float = 300.0
    """What has not moved for so long is scenery, unless it is a person or an animal."""

    # Finding the camera's place.
    few_landmarks: int = 25
    """Fewer cannot fix the eight numbers of a pose."""
    sure_likeness: float = 0.78
    """The correlation of landmarks from which a view is recognised."""
    doubtful_likeness: float = 0.45
    """Below it a pose is not believed, and below half of it the view is lost."""
    worth_moving_share: float = 0.9
    """Of the cost of staying. A camera at rest must not jitter with the noise."""
    changed_contrast: float = 0.15
    """Between thumbnails. Ripples and leaves average out below it."""
    changed_share: float = 0.25
    """Of a thumbnail or of its variance: more than a visitor usually changes."""
    jolt_widths: float = 0.15
    """Of the picture, in one frame. Wind shakes a camera by less."""
    blank_share: float = 0.3
    """Of the scene's contrast. A hand or a cloth on the lens leaves less."""

    # Naming.
    samples: int = 64
    """The most pictures that are kept for the median while a scene is learned."""
    looks: int = 8
    """The most that the object detector is given for one visitor, or for one learning."""
    context_ratio: float = 2.5
    """A crop's side against the visitor's. A detector needs to see what a thing stands on."""

    # Following.
    longest_pursuit_s: float = 30.0
    """The rest of the scene is not left unwatched for longer."""
    patrol_between_s: float = 10.0
    """Of patrol, about one sweep, before that time is granted anew."""
    calm_widths: float = 0.04
    """From the picture's middle. The camera rests on an intruder who stays so near."""
    pursuit_gain: float = 0.4
    """The share of the way to the intruder that one step turns."""
    pursuit_ratio: float = 1.5
    """Its top speed against a sweep's. A faster turn would be hard to align."""


TUNING = DetectionTuning()
