"""The general tracker's tuned numbers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackerTuning:
    """A `strength` is a filter's peak as a share of its usual one, and a `likeness` is that times
    the share of colours in common. `evidence` is SAM's, and is 0 where it could go either way.
    """

    window_cells: int = 40
    """The side of the filter's window. The time grows with its square."""
    window_sizes: float = 4.2
    """The same, in the target's mean side: it may move about half as far in one picture."""
    peak_width: float = 1 / 16
    """Of the wanted response, in the target's mean side. STRCF's own value."""
    inertia: float = 15.0
    """How firmly the filter keeps to what it was. STRCF's own value."""
    colour_weight: float = 3.0
    """Of each plane of colour against each of edges, which outnumber them nine to one."""
    background_weight: float = 0.3
    """Of what is in the box but outside SAM's outline. In full, it holds a thin target back."""
    size_context: float = 1.15
    """The size filter's cut-out, in the target's side, so that it holds the target's edges."""
    size_step: float = 1.045
    """Between the sizes that are tried, six each way."""
    size_rate: float = 0.04
    """The share of the size filter that each sample replaces."""
    speed_rate: float = 0.2
    """How fast the speed follows the latest step. Slower would coast in an old direction."""
    lead: float = 0.5
    """The share of its speed by which the window is moved on, since a target may turn back."""
    peak_rate: float = 0.1
    """How fast the usual peak follows the latest, a picture."""

    clear_strength: float = 0.75
    """Below it, the target may be partly covered, and SAM is asked early."""
    familiar_strength: float = 0.65
    """Below it, by the trusted filter, something else may be taking the box away."""
    preference: float = 1.2
    """How much better a place on its old course must then be, to win the box back."""
    crowding_share: float = 0.45
    """Of the peak. A second one that is as high is a look-alike, which may cross the target."""
    crossing_pictures: int = 12
    """For so long, the two may show as one peak, and only the target's course tells them apart."""
    shared_colours: tuple[float, float] = (0.5, 0.9)
    """Without SAM: so few mean that something else is in the box, and so many that nothing is."""
    learning_strength: float = 0.45
    """Below it, the filters would learn whatever covers the target."""
    hidden_strength: float = 0.25
    """Below it, the peak is the background's."""
    coasting_pictures: int = 20
    """About a second: long enough to pass behind a post, or a person."""
    candidate_likeness: float = 0.25
    """From here on, a place is worth showing to SAM."""
    near_likeness: float = 0.55
    """Enough for a place where the target is expected."""
    far_likeness: float = 0.8
    """Enough anywhere, without SAM's word."""

    sam_px: int = 160
    """The side of SAM's cut-out. 128 is much less exact, and 224 takes twice as long."""
    context: float = 2.2
    """That side, in the target's."""
    squareness: float = 0.6
    """How far the target is stretched to a square, which gives a thin one more of SAM's cells."""
    margin_share: float = 0.7
    """Of the gap between the first box and its outline, this much is kept. The rest was chance."""
    gains: tuple[float, float] = (0.8, 0.55)
    """How far the box's middle and its size move to an outline's. The filters have a say too."""
    most_drop: float = 1.5
    """Of evidence from what is usual for the target. More means that part of it is covered."""
    covered_weight: float = 0.3
    """Of the gains, for a target that both the filter and SAM take to be partly covered."""
    evidence_rate: float = 0.3
    """How fast the usual evidence follows the latest, a look."""
    refit_overlap: float = 0.6
    """Filters that overlap the corrected box by less are made anew."""
    refit_looks: int = 3
    """That must hold for so many looks running, since SAM joins things that touch for a moment."""
    even_odds: tuple[float, float, float] = (4.0, 0.8, 0.87)
    """SAM's presence, the colours in common and the features in common that say nothing."""
    evidence_units: tuple[float, float, float] = (1.2, 0.12, 0.07)
    """How much more of each counts as one. About their spread on a target."""
    likely_evidence: float = -1.0
    """Enough to go on with a target that the filter holds."""
    absent_evidence: float = -3.0
    """Below it, the target is hidden unless it looks just as it did."""
    sure_evidence: float = 1.0
    """Enough to take up a target elsewhere."""
    pictures_per_look: float = 8.0
    """On average, at least. A look takes as long as the filters do for twenty pictures."""
    saved_looks: int = 6
    """Those that calm stretches save for a hard one."""
    reserved_looks: int = 2
    """Of those, the ones that are only for when the target is in doubt."""
    look_gaps: tuple[int, int] = (14, 4)
    """Pictures between looks, from when SAM finds little to correct to when it finds much."""
    surprises: tuple[float, float] = (0.1, 0.3)
    """Little and much, as one less the overlap of its outline with the box."""

    click_px: int = 512
    """The side at which SAM sees a picture that was clicked on. It takes about half a second."""
    detector_px: int = 480
    """The longer side of the picture for the detector."""
    least_score: float = 0.85
    """The detector's, for a thing to be followed."""
    detector_gap: int = 10
    """Pictures between its looks, while there is nobody to follow."""


TUNING = TrackerTuning()
