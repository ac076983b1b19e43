import contextlib

import av
import cv2
import numpy as np
import PIL.Image
import pytest

from lobula.drivers.arrivals import Pace
from lobula.drivers.errors import DeviceError, LobulaError
from lobula.drivers.registry import open_device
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


def panning_video(path, codec):
    """Returns where each of its 60 pictures lies in the file. Every tenth is a key frame."""
    scene = np.random.default_rng(0).integers(0, 255, (48, 124, 3), np.uint8)
    options = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=options) as container:
        container.metadata["title"] = "Entr_e"
        stream = container.add_stream(codec, 10, {"g": "10", "bf": "0"}, width=64, height=48)
        for left in range(60):
            image = np.ascontiguousarray(scene[:, left : left + 64])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
    with av.open(str(path)) as container:
        return [slice(each.pos, each.pos + each.size) for each in container.demux() if each.size]


def all_times_s(path):
    times_s = []
    with contextlib.closing(open_device(str(path))) as video, contextlib.suppress(EOFError):
        while True:
            times_s.append(video.read().time_s)
    return times_s


CONTAINERS = [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.avi", "mpeg4"), ("a.ts", "libx264")]


@pytest.mark.parametrize(("name", "codec"), CONTAINERS)
@pytest.mark.parametrize("damaged", [0, 20, None], ids=["first", "middle", "tail"])
def test_damage_in_a_video_is_logged_and_skipped(tmp_path, caplog, name, codec, damaged):
    places = panning_video(path := tmp_path / name, codec)
    content = bytearray(path.read_bytes())
    if damaged is None:
        del content[places[50].start + 300 :]
    else:
        content[places[damaged]] = bytes(len(content[places[damaged]]))
    path.write_bytes(content)
    assert 40 <= len(all_times_s(path)) < 60
    # A transport stream has no stated start, so nothing shows that its first part is gone.
    assert "damaged or missing" in caplog.text or (name, damaged) == ("a.ts", 0)


@pytest.mark.parametrize(("name", "codec"), CONTAINERS[:3])
def test_a_title_in_latin_1_is_no_fault(tmp_path, caplog, name, codec):
    panning_video(path := tmp_path / name, codec)
    assert b"Entr_e" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Entr_e", "Entrée".encode("latin-1")))
    assert all_times_s(path) == pytest.approx(np.arange(60) / 10)
    assert not caplog.text


def test_sound_that_outlasts_the_pictures_is_no_damage(tmp_path, caplog):
    with av.open(str(path := tmp_path / "a.mp4"), "w") as container:
        pictures = container.add_stream("libx264", 10, width=64, height=48)
        sound = container.add_stream("aac", 8000, layout="mono")
        for _ in range(10):
            black = av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8), "rgb24")
            container.mux(pictures.encode(black))
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 80_000), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        container.mux([*pictures.encode(), *sound.encode(silence), *sound.encode()])
    assert (len(all_times_s(path)), caplog.text) == (10, "")


def test_a_video_with_no_readable_picture_is_an_error(tmp_path):
    places = panning_video(path := tmp_path / "a.mp4", "libx264")
    content = path.read_bytes()
    path.write_bytes(content[: places[0].start].ljust(len(content), b"\0"))
    with pytest.raises(DeviceError, match="cannot be played"):
        all_times_s(path)


@pytest.mark.parametrize(
    ("arrivals_s", "silence_s"),
    [
        (np.arange(10) / 30, 3),
        (np.arange(10) * 4, 10),
        (np.arange(10) * 10, 25),
        ([0], 15),
        (np.arange(10) / 1000, 15),
        ([0, 0.001, 0.002, 0.003, 4], 10),
    ],
)
def test_the_silence_that_means_a_loss_follows_the_usual_pace(arrivals_s, silence_s):
    pace = Pace()
    for arrival_s in arrivals_s:
        pace.note(arrival_s)
    assert pace.longest_silence_s == pytest.approx(silence_s, abs=0.01)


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
