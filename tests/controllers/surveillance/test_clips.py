import contextlib

import av
import numpy as np
import pytest

from lobula.app.main import run
from lobula.controllers.surveillance.store import clip_files, clips
from lobula.controllers.surveillance.store.alarms import box_at
from lobula.drivers.cameras.video import Video
from tests.alarms import stored_alarms, visit_video
from tests.rigs import number_in, numbered_picture


def numbered_video(path, codec, options, count=200, size=(128, 96), turn_deg=0):
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, 10, options)
        stream.width, stream.height = size
        if turn_deg:
            stream.set_display_rotation(turn_deg)
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for number in range(count):
            frame = av.VideoFrame.from_ndarray(numbered_picture(number, size), "gray")
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def readings_of(path):
    with contextlib.closing(Video(path)) as video, contextlib.suppress(EOFError):
        while True:
            yield video.read()


def film(source, clip, first=120, last=150, every=1):
    """Returns the clip's boxes, each of which holds its picture's number."""
    boxes = []
    recorder = clips.ClipRecorder(lambda _, __, more: boxes.extend(more), patient=True)
    for number, reading in enumerate(readings_of(source)):
        if not number % every:
            recorder.offer(reading.image, 1000 + reading.time_s, reading.footage)
        if number == first:
            recorder.start(clip)
        recorder.mark(clip, recorder.time_s, [number])
        if number == last:
            recorder.finish(clip)
    recorder.close()
    assert not recorder.error
    return boxes


X265 = {"x265-params": "keyint=30:scenecut=0:log-level=none:pools=none", "preset": "ultrafast"}
X264 = {"g": "30", "sc_threshold": "0"}


@pytest.mark.parametrize(
    ("name", "codec", "options", "is_copied"),
    [
        ("a.mp4", "libx264", X264, True),
        ("a.mkv", "libx264", X264, True),
        ("a.ts", "libx264", X264, True),
        ("a.mp4", "libx265", X265, True),
        ("a.avi", "mjpeg", {}, False),
        ("a.avi", "mpeg4", {}, False),
        ("a.h264", "libx264", X264, False),
    ],
)
def test_a_clip_has_every_picture_at_its_own_size_under_its_own_box(
    tmp_path, name, codec, options, is_copied
):
    source = numbered_video(tmp_path / name, codec, options)
    boxes = film(source, clip := tmp_path / "clip.mp4")
    originals, filmed = list(readings_of(source)), list(readings_of(clip))
    numbers = [number_in(each.image) for each in filmed]
    shown = [number for number in numbers if number <= 150]
    assert shown == list(range(numbers[0], 151))
    assert 60 <= numbers[0] <= 70
    assert filmed[0].image.shape == (96, 128, 3)
    for number, reading in zip(shown, filmed, strict=False):
        assert box_at(boxes, reading.time_s) == ((number,) if number >= 120 else ())
        assert not is_copied or np.array_equal(reading.image, originals[number].image)


def test_pictures_that_a_slow_watch_skips_are_in_the_clip(tmp_path):
    film(numbered_video(tmp_path / "a.mp4", "libx264", X264), tmp_path / "clip.mp4", every=5)
    numbers = [number_in(each.image) for each in readings_of(tmp_path / "clip.mp4")]
    assert numbers[:91] == list(range(60, 151))


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.avi", "mjpeg")])
def test_a_long_stay_is_a_time_lapse_that_ends_in_full(tmp_path, monkeypatch, name, codec):
    monkeypatch.setattr(clip_files, "_FULL_RATE_S", 3)
    source = numbered_video(tmp_path / name, codec, {"g": "10", "bf": "0"}, count=250)
    film(source, tmp_path / "clip.mp4", first=5, last=245)
    numbers = [number_in(each.image) for each in readings_of(tmp_path / "clip.mp4")]
    assert numbers == sorted(set(numbers))
    assert (numbers[:30], numbers[-50:]) == (list(range(30)), list(range(196, 246)))
    assert 1 <= sum(40 < number < 180 for number in numbers) <= 3


def test_a_stream_with_no_more_key_frames_is_compressed_again(tmp_path, monkeypatch):
    monkeypatch.setattr(clips, "_MOST_REEL_S", 6)
    monkeypatch.setattr(clips, "_MOST_WAITING", 1)
    source = numbered_video(tmp_path / "a.mp4", "libx264", X264 | {"g": "999"})
    film(source, tmp_path / "clip.mp4", first=150, last=160)
    numbers = [number_in(each.image) for each in readings_of(tmp_path / "clip.mp4")]
    assert 90 <= numbers[0] <= 100
    assert numbers[-1] == 160


def test_a_clip_does_not_reach_back_across_an_outage(tmp_path):
    recorder = clips.ClipRecorder(lambda *_: None, patient=True)
    for number in range(40):
        recorder.offer(numbered_picture(number), number / 10 + (3600 if number >= 10 else 0))
        if number == 12:
            recorder.start(tmp_path / "clip.mp4")
    recorder.finish(tmp_path / "clip.mp4")
    recorder.close()
    numbers = [number_in(each.image) for each in readings_of(tmp_path / "clip.mp4")]
    assert numbers == list(range(10, 40))


def test_a_phones_turned_video_gives_an_upright_clip(tmp_path):
    film(
        numbered_video(tmp_path / "a.mp4", "libx264", X264, 20, turn_deg=90),
        tmp_path / "b.mp4",
        5,
        15,
    )
    assert next(readings_of(tmp_path / "b.mp4")).image.shape == (128, 96, 3)


def test_an_exported_clip_shows_the_box_and_replaces_only_its_like(
    tmp_path, workspace, offline, capsys
):
    assert run(["watch", str(visit_video(tmp_path)), "--learn-frames", "50"]) == 0
    (alarm,), export = stored_alarms(workspace), ["alarms", "--clips", str(tmp_path / "out")]
    assert alarm.position_s == pytest.approx(3.55, abs=0.11)
    assert (run(export), run(export)) == (0, 0)
    path = tmp_path / "out" / f"{alarm.key}.mp4"
    pictures = [each.image.astype(int) for each in readings_of(path)]
    marked = [(abs(each - (213, 94, 0)).max(axis=2) < 30).sum() for each in pictures]
    assert len(pictures) == 100
    assert min(marked[74:90]) > 100 + max(marked[:70] + marked[92:])
    path.write_bytes((tmp_path / "visit.mp4").read_bytes())
    assert run(export) == 1
    assert "no exported clip" in capsys.readouterr().err
