from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from lobula.controllers.devices.frozen_camera import FreezeDetector
from lobula.drivers.device import STOP, Command
from tests.support import AHEAD

ROOM = cv2.resize(np.random.default_rng(0).integers(0, 255, (24, 60, 3), np.uint8), (400, 120))
VIEW = np.ascontiguousarray(ROOM[:, :160])
H264 = {"tune": "zerolatency", "preset": "veryfast", "g": "10"}
CODECS = [
    ("libx264", H264),
    ("libx264", H264 | {"g": "3"}),
    ("libx264", H264 | {"crf": "35"}),
    ("libx264", H264 | {"b": "100k"}),
    ("mpeg4", {"g": "10"}),
    ("mjpeg", {"strict": "-1"}),
]


def coded(images, codec, options):
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt = 160, 120, "yuv420p"
    encoder.time_base, encoder.options = Fraction(1, 10), options
    decoder = av.CodecContext.create(encoder.codec.canonical_name, "r")
    for number, image in enumerate(images):
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24")
        frame.pts = number
        for packet in encoder.encode(frame):
            yield from (each.to_ndarray(format="rgb24") for each in decoder.decode(packet))


def frozen_at(images, command=AHEAD):
    """For each picture, at ten a second."""
    detector, verdicts = FreezeDetector(), []
    for number, image in enumerate(images):
        detector.see(image, number / 10)
        detector.note_motion(command, 0.1, number / 10)
        verdicts.append(detector.is_frozen)
    return verdicts


@pytest.mark.parametrize(("codec", "options"), CODECS)
def test_a_picture_that_is_encoded_again_and_again_is_frozen(codec, options):
    panning = [ROOM[:, left : left + 160] for left in range(20)]
    verdicts = frozen_at(coded(panning + [panning[-1]] * 60 + panning, codec, options))
    assert not any(verdicts[:20])
    assert all(verdicts[30:80])
    assert not any(verdicts[82:])


def test_it_takes_half_a_second_of_motion():
    assert frozen_at([VIEW] * 8).index(True) == 5


def test_a_clock_on_a_frozen_picture_is_no_sign_of_life():
    images = [cv2.putText(VIEW.copy(), str(n), (2, 11), 0, 0.4, (255,) * 3) for n in range(20)]
    assert all(frozen_at(images)[6:])


def test_a_still_scene_is_no_fault_at_rest_or_with_noise_or_for_a_line_camera():
    noise = np.random.default_rng(0).normal(0, 1, (30, *VIEW.shape)).round()
    assert not any(frozen_at([VIEW] * 30, STOP))
    assert not any(frozen_at((VIEW + noise).clip(0, 255).astype(np.uint8)))
    assert not any(frozen_at([VIEW[:1, :16, 0]] * 30))


def test_a_creeping_motor_is_given_longer_but_not_for_ever():
    verdicts = frozen_at([VIEW] * 30, Command(pan=0.01))
    assert (verdicts[20], verdicts[-1]) == (False, True)
