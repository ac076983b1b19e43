import contextlib

import av
import cv2
import numpy as np
import PIL.Image
import pytest

from drivers.errors import DeviceError, LobulaError
from drivers.registry import open_device
from tests.support import SHARED_DATA, write_video

RED = np.full((48, 64, 3), (200, 0, 0), np.uint8)


def all_images(device):
    images = []
    with contextlib.suppress(EOFError):
        while True:
            images.append(device.read().image)
    return images


def test_a_video_plays_in_rgb_at_its_own_rate_and_rewinds(tmp_path):
    path = write_video(tmp_path / "été: 1.MP4", [RED, RED // 2, RED // 4])
    with contextlib.closing(open_device(str(path))) as video:
        assert video.description.rate_hz == 20
        for _ in range(2):
            colours = [image[0, 0] for image in all_images(video)]
            np.testing.assert_allclose(colours, [(200, 0, 0), (100, 0, 0), (50, 0, 0)], atol=4)
            video.seek(0)


def test_a_phone_video_is_turned_upright(tmp_path):
    image = np.zeros((48, 64, 3), np.uint8)
    image[:16] = 255
    with av.open(str(path := tmp_path / "phone.mp4"), "w") as container:
        stream = container.add_stream("libx264", 10, width=64, height=48)
        stream.set_display_rotation(90)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")) + stream.encode())
    with contextlib.closing(open_device(str(path))) as video:
        upright = video.read().image
    np.testing.assert_allclose(upright, cv2.VideoCapture(str(path)).read()[1], atol=8)
    assert upright.shape == (64, 48, 3)


def test_a_folder_plays_in_number_order_and_skips_what_is_broken(tmp_path, caplog):
    for name, grey in (("shot10.PNG", 30), ("shot2.png", 20), ("Shot1.bmp", 10)):
        PIL.Image.new("L", (8, 8), grey).save(tmp_path / name)
    for name in ("shot3.jpg", "._shot2.png", "notes.txt"):
        (tmp_path / name).write_text("no image")
    assert [image[0, 0, 0] for image in all_images(open_device(str(tmp_path)))] == [10, 20, 30]
    assert "shot3.jpg" in caplog.text


def test_photos_are_turned_upright_and_16_bits_are_scaled(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(RED).save(tmp_path / "a.jpg", exif=exif)
    PIL.Image.fromarray(np.full((4, 4), 0x8000, np.uint16)).save(tmp_path / "b.png")
    turned, deep = all_images(open_device(str(tmp_path)))
    assert turned.shape == (64, 48, 3)
    assert (deep == 128).all()


@pytest.mark.parametrize(("name", "cause"), [("a.mp4", "as a video"), ("a.png", "as an image")])
def test_a_file_that_is_not_what_it_says(tmp_path, name, cause):
    (tmp_path / name).write_text("nothing to see")
    with pytest.raises(DeviceError, match=cause):
        open_device(str(tmp_path / name)).read()


def test_an_empty_folder(tmp_path):
    with pytest.raises(LobulaError, match="holds no images"):
        open_device(str(tmp_path))


def test_a_webcam_gives_rgb_and_reports_its_loss(tmp_path, monkeypatch):
    path, capture = write_video(tmp_path / "a.mp4", [RED]), cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: capture(str(path)))
    with contextlib.closing(open_device("camera://0")) as webcam:
        assert webcam.read().image[0, 0] == pytest.approx((200, 0, 0), abs=4)
        with pytest.raises(DeviceError, match="no pictures"):
            webcam.read()


def test_a_missing_webcam_says_what_to_try():
    with pytest.raises(DeviceError, match="plugged in"):
        open_device("camera://99")


@pytest.mark.skipif(not (SHARED_DATA / "watch").exists(), reason="needs the real footage")
def test_real_footage_opens_by_its_folder():
    for clip in (SHARED_DATA / "watch").iterdir():
        with contextlib.closing(open_device(str(clip))) as video:
            assert video.read().image.std() > 10
