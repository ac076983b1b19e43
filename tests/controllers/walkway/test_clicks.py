import numpy as np

from lobula.controllers.walkway.method.clicks import Clicker
from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.method.prompts import Click
from tests.photos import SIZE, path_mask, path_photo

BLANK = np.zeros(SIZE, bool)


def test_offline_a_click_takes_its_region_and_others_only_add_or_only_remove():
    photo = path_photo()
    photo[:30, :60] = 150  # grey too, but apart
    clicker, on, off = Clicker(photo), Click(80, 100, True), Click(20, 10, False)
    assert overlap(clicker.mask(BLANK, [on], 1), path_mask()) > 0.9
    both = clicker.mask(BLANK, [on, Click(20, 10, True)], 1)
    assert both[:25, :55].all()
    cleaned = clicker.mask(both, [off], 1)
    assert not cleaned[:30].any()
    assert overlap(cleaned, path_mask()) > 0.85
    assert (cleaned <= both).all()
    trimmed = clicker.mask(cleaned, [Click(22, 118, False)], 1)
    assert overlap(trimmed, cleaned) > 0.9, "a trim is local"
