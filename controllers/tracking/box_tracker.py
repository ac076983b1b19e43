"""The general tracker. Fast filters carry the box, and SAM checks and corrects it now and then."""

import copy
import itertools
import math
from typing import NamedTuple

import numpy as np

from lobula.controllers.boxes import Box, Pair
from lobula.controllers.tracking.filters import PlaceFilter, SizeFilter
from lobula.controllers.tracking.lookout import Lookout
from lobula.controllers.tracking.outliner import Outline
from lobula.controllers.tracking.palette import palette_in, places_like
from lobula.controllers.tracking.targets import Track, TrackState
from lobula.controllers.tracking.tuning import TUNING
from lobula.controllers.tracking.witness import SAME_THING, Witness
from lobula.drivers.device import Image

_PLACES_TRIED, _OFFERS_TRIED, _COASTING_REACH = 6, 3, 3.0


class Question(NamedTuple):
    """Is the target here, and where are its edges? The answer may come some pictures later."""

    image: Image
    box: Box
    held: Box | None
    """The filters' own box, unless the target was hidden."""


class _Course(NamedTuple):
    """Where a box would be, had it gone on at its speed. That is believed for a short time only."""

    box: Box
    speed_px: Pair
    pictures: int = 0

    @property
    def is_fresh(self) -> bool:
        return self.pictures <= TUNING.coasting_pictures

    def advanced(self) -> "_Course":
        box = self.box.moved(1, self.speed_px) if self.is_fresh else self.box
        return _Course(box, self.speed_px, self.pictures + 1)


class BoxTracker:
    """Follows whatever the first box holds. With no answers to its questions, it does less well.

    One filter learns from every picture, and so would come to follow whatever covers the target.
    A trusted copy of it is from when the target was last beyond doubt, and so is the course.
    """

    _held: Box
    """The filters' own box. What SAM has corrected is added to it."""
    _course: _Course
    _misfits: int
    _lookout: Lookout | None
    """While the target is hidden."""

    def __init__(self, image: Image, box: Box) -> None:
        self._first_palette = palette_in(image, box)
        self._speed_px = np.zeros(2)
        self._pictures, self._strength, self._has_left = 0, 1.0, False
        self._surprise = TUNING.surprises[1]
        self._crowded_until = 0
        self._usual_evidence: float | None = None
        self._hold(image, box)

    @property
    def track(self) -> Track:
        if not self._lookout:
            return Track(TrackState.SEEN, self._corrected(self._held))
        if self._is_coasting:
            return Track(TrackState.COASTING, self._corrected(self._course.box))
        return Track(TrackState.LOST)

    @property
    def is_in_doubt(self) -> bool:
        return self._lookout is not None or self._strength < TUNING.clear_strength

    @property
    def look_gap(self) -> float:
        """Pictures between looks. Fewer suit a target whose outline or looks are changing."""
        if self.is_in_doubt or self._course.pictures > 1:
            return min(TUNING.look_gaps)
        return float(np.interp(self._surprise, TUNING.surprises, TUNING.look_gaps))

    def move(self, scale: Pair, shift_px: Pair) -> None:
        """The whole scene has been magnified about the picture's corner, and then shifted."""
        self._held, self._speed_px = self._held.moved(scale, shift_px), self._speed_px * scale
        box, speed_px, pictures = self._course
        self._course = _Course(box.moved(scale, shift_px), speed_px * scale, pictures)
        self._witness.move(scale, shift_px)
        if self._lookout:
            self._lookout.move(scale, shift_px)

    def update(self, image: Image) -> None:
        self._pictures += 1
        self._course = self._course.advanced()
        if not self._lookout:
            self._follow(image)
        if self._lookout:
            self._search(image, self._lookout)

    def question(self, image: Image) -> Question:
        """About the newest picture."""
        if not self._lookout:
            # SAM favours what is in the middle, so that is kept for what the filter holds.
            box = Box.around(self._held.middle, self._corrected(self._held).size)
            return Question(image, box, self._held)
        expected = self._course.box
        alike = places_like(self._witness.palette, image, expected.size)
        places = list(itertools.islice(alike, _PLACES_TRIED))
        if self._is_coasting:
            places = [each for each in places if each.overlap(expected.scaled(_COASTING_REACH))]
        offers = itertools.islice(self._lookout.offers(places), _OFFERS_TRIED)
        place = next((each for each in offers if not self._is_another(image, each)), expected)
        return Question(image, self._corrected(place), None)

    def answer(self, question: Question, outline: Outline | None) -> bool:
        """Whether the outline is of the whole target, and so worth remembering."""
        image, asked, held = question
        last_surprise, self._surprise = self._surprise, 1.0
        if (held is None) == (self._lookout is None):
            return False  # the target has been hidden or found since
        evidence = outline.evidence if outline and outline.box.is_on(image) else -math.inf
        if outline and held and evidence > TUNING.absent_evidence:
            is_whole = self._drop_in(evidence) < TUNING.most_drop
            overlap = outline.box.overlap(self._corrected(held))
            if outline.box.overlap(asked) > SAME_THING and evidence > TUNING.likely_evidence:
                self._surprise = (min(last_surprise, TUNING.surprises[1]) + 1 - overlap) / 2
                return self._correct(image, held, outline, is_whole)
        # SAM may outline a neighbour once, so a clear target is given up only the second time.
        may_move = evidence > TUNING.sure_evidence and (self.is_in_doubt or last_surprise == 1)
        if outline and may_move and not self._is_another(image, outline.box):
            self._hold(image, outline.box)
            self._confine(outline.box, outline)
        elif held:
            self._check_alone(image, held, is_absent=evidence < TUNING.absent_evidence)
        return False

    @property
    def _is_coasting(self) -> bool:
        return self._course.is_fresh and not self._has_left

    @property
    def _may_be_crossed(self) -> bool:
        return self._pictures < self._crowded_until and self._course.is_fresh

    def _corrected(self, box: Box) -> Box:
        return box.changed(self._correction)

    def _follow(self, image: Image) -> None:
        last = self._held
        peak = self._place.find(image, last.moved(1, TUNING.lead * self._speed_px))
        self._strength = peak.strength
        if peak.strength < TUNING.hidden_strength or not peak.box.is_on(image):
            self._hide()
            return
        self._held, is_turn_of_size = peak.box, self._pictures % 2 == 1
        if peak.strength > TUNING.learning_strength:
            step_px = peak.box.middle - last.middle
            self._speed_px = self._speed_px + TUNING.speed_rate * (step_px - self._speed_px)
            self._place.learn(peak)
            if is_turn_of_size:
                self._held = self._size.follow(image, peak.box)
        if peak.runner_up > TUNING.crowding_share:
            self._crowded_until = self._pictures + TUNING.crossing_pictures
        familiarity = self._trusted.strength_of(peak)
        if self._usual_evidence is None:
            self._judge_by_colour(image, familiarity)
        if not self._lookout:
            self._keep_course(image, familiarity)

    def _judge_by_colour(self, image: Image, familiarity: float) -> None:
        """In place of SAM. A box's colours change with its background, so this is less sure."""
        colours, (few, most) = self._colours_in(image, self._held), TUNING.shared_colours
        if colours < few and familiarity < TUNING.familiar_strength:
            self._hide()
        elif colours > most and self._strength > 1:
            self._trust(image, self._held)

    def _keep_course(self, image: Image, familiarity: float) -> None:
        """Or go back to it, if something has carried the box away."""
        if familiarity > TUNING.familiar_strength and not self._may_be_crossed:
            self._course = _Course(self._held, self._speed_px)
        elif self._pictures % 2 == 0 and self._course.box.overlap(self._held) < SAME_THING:
            if self._may_be_crossed:
                self._part_from_twin(image, familiarity)
            else:
                self._return_to_course(image, familiarity * TUNING.preference)

    def _part_from_twin(self, image: Image, familiarity: float) -> None:
        """Of two that look the same, the target is the one that has kept its course."""
        box, likeness = self._match(image, self._course.box)
        is_twin = likeness > max(familiarity / TUNING.preference, TUNING.near_likeness)
        if is_twin and box.overlap(self._held) < SAME_THING < box.overlap(self._course.box):
            self._speed_px = self._course.speed_px
            self._take_up(box)

    def _colours_in(self, image: Image, box: Box) -> float:
        palette = palette_in(image, box)
        return float(max(palette @ self._witness.palette, palette @ self._first_palette))

    def _search(self, image: Image, lookout: Lookout) -> None:
        self._has_left = not self._course.box.is_on(image)
        if self._is_coasting and self._return_to_course(image):
            return
        if (box := lookout.search(image, self._course.box)) and not self._is_another(image, box):
            self._take_up(box)

    def _return_to_course(self, image: Image, to_beat: float = 0) -> bool:
        box, likeness = self._match(image, self._course.box)
        is_there = likeness > max(to_beat, TUNING.near_likeness)
        if is_there := is_there and not self._is_another(image, box):
            self._take_up(box)
        return is_there

    def _match(self, image: Image, near: Box) -> tuple[Box, float]:
        peak = self._trusted.find(image, near)
        colours = self._colours_in(image, peak.box)
        return peak.box, peak.strength * colours if peak.box.is_on(image) else 0

    def _is_another(self, image: Image, box: Box) -> bool:
        if self._lookout and self._lookout.is_ruled_out(box):
            return True
        if (is_another := self._witness.saw_elsewhere(image, box)) and self._lookout:
            self._lookout.rule_out(box)
        return is_another

    def _drop_in(self, evidence: float) -> float:
        """From what is usual for this target. A sudden one means that part of it is covered."""
        usual = evidence if self._usual_evidence is None else self._usual_evidence
        drop = usual - evidence
        self._usual_evidence = max(usual - TUNING.evidence_rate * drop, TUNING.sure_evidence)
        return drop

    def _correct(self, image: Image, held: Box, outline: Outline, is_whole: bool) -> bool:
        is_sure = outline.evidence > TUNING.sure_evidence
        is_clear = is_sure and (is_whole or not self.is_in_doubt)
        gains = np.repeat(TUNING.gains, 2) * (1 if is_clear else TUNING.covered_weight)
        self._correction += gains * (held.change_to(outline.box) - self._correction)
        box = self._corrected(self._held)
        self._misfits = self._misfits + 1 if box.overlap(self._held) < TUNING.refit_overlap else 0
        if is_clear and self._misfits >= TUNING.refit_looks:
            self._hold(image, held := self._corrected(held))
            self._take_up(box)
        elif is_sure and is_whole and not self.is_in_doubt:
            self._trust(image, held)
        if is_clear:
            self._confine(held, outline)
        return is_sure and is_whole

    def _confine(self, box: Box, outline: Outline) -> None:
        for each in (self._place, self._trusted):
            each.confine(box, outline.mask, outline.part)

    def _check_alone(self, image: Image, held: Box, is_absent: bool) -> None:
        """SAM does not know every thing. One that still looks as it did is kept without it."""
        _, likeness = self._match(image, held)
        if likeness > TUNING.far_likeness:
            self._trust(image, held)
        elif likeness < TUNING.near_likeness and (is_absent or not self._course.is_fresh):
            self._hide()

    def _hold(self, image: Image, box: Box) -> None:
        """With new filters."""
        self._correction, self._misfits = np.zeros(4), 0
        self._trusted, self._size = PlaceFilter(image, box), SizeFilter(image, box)
        self._witness = Witness(image, box)
        self._take_up(box)

    def _take_up(self, box: Box) -> None:
        self._held, self._place, self._lookout = box, copy.copy(self._trusted), None
        self._course = _Course(box, self._speed_px)

    def _trust(self, image: Image, box: Box) -> None:
        self._trusted, self._witness = copy.copy(self._place), Witness(image, box)
        if not self._may_be_crossed:
            self._course = _Course(self._held, self._speed_px)

    def _hide(self) -> None:
        box, speed_px, _ = self._course
        if not self._course.is_fresh:
            box, speed_px = self._held, self._speed_px
        self._course, self._speed_px = _Course(box, speed_px), np.zeros(2)
        self._lookout, self._has_left = Lookout(self._match), False
