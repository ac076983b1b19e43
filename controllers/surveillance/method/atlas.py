"""The long-term memory: linked views, and where among them the camera is looking."""

from collections.abc import Collection, Iterator

import cv2
import numpy as np

from lobula.controllers.surveillance.method.alignment import Edges, Fit
from lobula.controllers.surveillance.method.geometry import (
    Homography,
    Size,
    TurnModel,
    inverse,
    moved,
    warped,
)
from lobula.controllers.surveillance.method.tuning import TUNING
from lobula.controllers.surveillance.method.view import View
from lobula.drivers.device import Image

MOST_VIEWS = 96

_CANDIDATES = 3
_TIDYING = 0.3
_CHECK_EVERY = 8


class Atlas:
    """The views of a scene, and the camera's pose in the current one."""

    def __init__(self, picture: Size) -> None:
        self.picture, self.detail = picture, 1
        self.views: dict[int, View] = {}
        """The one that was used longest ago comes first."""
        self._nothing = np.zeros(picture[::-1], np.uint8)
        self._turns, self.is_sure = TurnModel(picture), False
        """Whether many landmarks bear out this pose, and the one before."""
        self._was_sure = False
        self._rested, self._resting_cost = 0, 0.0
        self.start_anew()

    def start_anew(self) -> None:
        """Look into a blank view that has no neighbours."""
        view = View(max(self.views, default=-1) + 1, self.picture, self.detail)
        self.enter(view, view.home)

    def enter(self, view: View, pose: Homography) -> None:
        self.view, self.pose = view, pose
        self.views.pop(view.number, None)
        self.views[view.number] = view
        if len(self.views) > MOST_VIEWS:
            del self.views[next(iter(self.views))]

    def refine(self, detail: int) -> None:
        """Remember in at least that detail from now on."""
        if detail > self.detail:
            self.views = {
                number: view.in_more_detail(detail) for number, view in self.views.items()
            }
            self.detail, self.view = detail, self.views[self.view.number]

    def follow(
        self, edges: Edges, hidden: Image, motions: list[Homography], commanded: bool
    ) -> tuple[Homography, bool]:
        """Try each motion of the picture, likeliest first. Returns the true one, and if it fits."""
        landmarks, before = self.view.landmarks, self.pose
        still = best = landmarks.judge(edges, hidden, before)
        if not commanded and still.likeness > TUNING.sure_likeness:
            self._rested, self.view.rest = self._rested + 1, before
            if still.cost < 1.1 * self._resting_cost and self._rested % _CHECK_EVERY:
                return np.eye(3), still.landmarks >= TUNING.few_landmarks
            best = landmarks.refine(edges, hidden, before, levels=(0,))
        else:
            for place, motion in enumerate(motions):
                fit = landmarks.refine(edges, hidden, self._after(motion, commanded))
                if not place or fit.cost < TUNING.worth_moving_share * best.cost:
                    best = fit
                if best.likeness > TUNING.sure_likeness:
                    break
            if commanded and hidden.any():  # what is hidden may be nothing but a wrong pose
                fit = landmarks.refine(edges, self._nothing, best.pose, loosely=True)
                if (
                    fit.cost
                    < TUNING.worth_moving_share**2
                    * landmarks.judge(edges, self._nothing, best.pose).cost
                ):
                    best = fit
        self._resting_cost = best.cost
        bare = best.landmarks < TUNING.few_landmarks
        if best.likeness < TUNING.doubtful_likeness and not bare:
            fit = landmarks.find(edges, hidden, landmarks.search(edges)[1])
            best = fit if _is_like(fit, TUNING.sure_likeness) else best
        fits = best.likeness >= TUNING.doubtful_likeness and not bare
        if not (fits or bare) or self.view.strain(best.pose) > 4:
            self.pose = motions[0] @ before if commanded else before
        elif commanded or best.cost < TUNING.worth_moving_share * still.cost:
            self.pose = best.pose / best.pose[2, 2]
            at_home = moved(self.pose @ inverse(self.view.home), self.picture.corners)
            if not commanded and abs(at_home - self.picture.corners).max() < 0.25:
                self.pose = self.view.home
        motion = np.eye(3) if self.pose is before else self.pose @ inverse(before)
        self.is_sure, self._was_sure = self._was_sure and _is_sure(best), _is_sure(best)
        if commanded and self.is_sure:
            self._turns.learn(motion)
        return motion, fits

    def _after(self, motion: Homography, commanded: bool) -> Homography:
        """On a bare wall, nothing else would keep small errors from adding up."""
        if not commanded:
            return motion @ self.pose
        home = self.view.home
        return self._turns.tidied(motion @ self.pose @ inverse(home), _TIDYING) @ home

    def linked(self) -> list[View]:
        """The views of the scene that the camera is in."""
        found = [self.view]
        for view in found:
            others = (self.views.get(number) for number in view.links)
            found += [other for other in others if other and other not in found]
        return found

    def pose_in(self, view: View) -> Homography | None:
        """The picture's pose in a view, if that is linked to ours and faces the same way."""
        return next((pose for other, pose in self._around(4) if other is view), None)

    def widths_from(self, view: View, pose: Homography) -> float:
        """How far the middle of an earlier picture is from the middle of this one."""
        if (now := self.pose_in(view)) is None:
            return np.inf
        offset = moved(now @ inverse(pose), self.picture.centre) - self.picture.centre
        return float(abs(offset / self.picture).max())

    def is_lost(self, edges: Edges) -> bool:
        """Whether the picture lacks the landmarks that it should show, with nothing left out."""
        fit = self.view.landmarks.judge(edges, self._nothing, self.pose)
        return (
            fit.likeness < TUNING.doubtful_likeness / 2
            and fit.landmarks >= 2 * TUNING.few_landmarks
        )

    def move_on(self, edges: Edges, hidden: Image) -> None:
        """Change to a view that holds the picture, if ours no longer does."""
        left, pose = self.view, self.pose
        if pose is left.home or left.strain(pose) <= 1:
            return
        near = [(view.strain(guess), view, guess) for view, guess in self._around(hops=2)]
        strain, view, guess = min(near, key=lambda each: each[0])
        if strain < 0.9:
            fit = view.landmarks.refine(edges, hidden, guess)
            trusted = fit.likeness >= TUNING.doubtful_likeness and view.strain(fit.pose) < 1.2
            self.enter(view, fit.pose if trusted else guess)
            self._was_sure &= trusted and _is_sure(fit)
        elif not self.recognise(edges, hidden, 1, {view for _, view, _ in near}):
            self.start_anew()
        if left.number not in self.view.links or (self._was_sure and not hidden.any()):
            self.view.links[left.number] = inverse(self.pose) @ pose
            left.links[self.view.number] = inverse(pose) @ self.pose
        self.view.borrow(left, left.links[self.view.number])

    def recognise(
        self,
        edges: Edges,
        hidden: Image,
        most_strain: float = 2,
        tried: Collection[View] = (),
        likeness: float = TUNING.sure_likeness,
    ) -> bool:
        """Look for the picture in every view, and enter the one that has it."""
        places = [
            (*view.landmarks.search(edges), view)
            for view in self.views.values()
            if view not in tried
        ]
        fits = [
            (view.landmarks.find(edges, hidden, guess), view)
            for _, guess, view in sorted(places, key=lambda each: -each[0])[:_CANDIDATES]
        ]
        fits = [each for each in fits if _is_like(each[0], likeness)]
        if fits := [(fit, view) for fit, view in fits if view.strain(fit.pose) < most_strain]:
            fit, view = min(fits, key=lambda each: each[1].strain(each[0].pose))
            self.enter(view, fit.pose)
        return bool(fits)

    def recall(self, edges: Edges, grey: Image, most_unlike: float) -> bool:
        """Enter a place where the camera has rested, though a visitor may hide much of it.

        Landmarks decide. Where there are none, as on water, the picture's broad strokes do.
        """
        known = (view for view in self.views.values() if view.is_known)
        unlike = {view: view.landmarks.unlikeness(grey, view.rest) for view in known}
        views = sorted(unlike, key=unlike.__getitem__)[:_CANDIDATES]
        fits = [(view.landmarks.find(edges, self._nothing, view.rest), view) for view in views]
        if fits := [each for each in fits if _is_like(each[0], TUNING.doubtful_likeness)]:
            fit, view = max(fits, key=lambda each: each[0].likeness)
            self.enter(view, fit.pose)
            return True
        if views and unlike[views[0]] < most_unlike:
            self.enter(views[0], views[0].rest)
            return True
        return False

    def showing(self, where: Image, number: int, pose: Homography) -> Iterator[tuple[View, Image]]:
        """Each view that holds part of a mask over an earlier picture, and that part."""
        if number in self.views:
            for view, guess in self._around(8, (self.views[number], pose)):
                yield view, np.asarray(warped(where, guess, view.size, cv2.INTER_NEAREST), np.uint8)

    def forget(self, where: Image, number: int, pose: Homography) -> None:
        """Learn part of an earlier picture anew, in every view that shows it."""
        for view, part in self.showing(where, number, pose):
            view.forget(part)

    def forget_changes(self) -> None:
        """Those in the picture, and those that the camera has turned away from."""
        for number, taken in [(number, view.taken.copy()) for number, view in self.views.items()]:
            if taken.any():
                self.forget(taken, number, np.eye(3))

    def _around(
        self, hops: int, start: tuple[View, Homography] | None = None
    ) -> Iterator[tuple[View, Homography]]:
        """Views that are within so many links and face the same way, with the picture's pose."""
        ring = [start or (self.view, self.pose)]
        met = {ring[0][0].number}
        for _ in range(hops + 1):
            yield from ring
            outer = []
            for view, pose in ring:
                for number in (view.links.keys() & self.views.keys()) - met:
                    other, guess = self.views[number], pose @ view.links[number]
                    met.add(number)
                    offset = moved(guess, other.size.centre) - self.picture.centre
                    if (abs(offset) < 2 * np.array(other.size)).all():
                        outer.append((other, guess))
            ring = outer


def _is_sure(fit: Fit) -> bool:
    return fit.likeness > TUNING.sure_likeness and fit.landmarks >= 6 * TUNING.few_landmarks


def _is_like(fit: Fit, likeness: float) -> bool:
    return fit.likeness > likeness and fit.landmarks >= 2 * TUNING.few_landmarks
