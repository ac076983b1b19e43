"""Carrying with the real SAM, which is downloaded if need be."""

import numpy as np
import pytest

from lobula.controllers.progress import unwatched
from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.service.propagation import open_carrier
from tests.moving_squares import SIZE, scene, texture

pytestmark = pytest.mark.outside


def test_objects_are_followed_reported_as_lost_and_found_again():
    carrier, lacking = open_carrier(unwatched)
    assert not lacking
    carrier.begin(carrier.look(scene(0)[0]), scene(0)[1])

    def assert_found_in(frame):
        picture, truth = scene(frame)
        found = carrier.step(carrier.look(picture))
        assert (found.unsure, found.lost) == ((), ())
        for number in (1, 2):
            assert overlap(found.objects == number, truth == number) > 0.85

    assert_found_in(3)
    hidden = carrier.step(carrier.look(texture(0, *SIZE, (70, 110, 70))))
    assert (hidden.lost, np.count_nonzero(hidden.objects)) == ((1, 2), 0)
    assert_found_in(8)
