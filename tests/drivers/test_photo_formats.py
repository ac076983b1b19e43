import struct

import av
import cv2
import numpy as np
import PIL.Image
import pytest

from lobula.drivers.cameras.photos import Photos, photos_in, read_photo
from lobula.drivers.errors import UnreadableImage

PICTURE = np.zeros((64, 96, 3), np.uint8)
PICTURE[:32, :, 0], PICTURE[:, :48, 2] = 240, 120


def box(kind, *parts):
    return struct.pack(">I4s", 8 + sum(map(len, parts)), kind) + b"".join(parts)


def save_heic(path, picture, quarter_turns=0):
    """One HEVC frame as the only item of a HEIF file (ISO 23008-12), to be turned anticlockwise."""
    height, width = picture.shape[:2]
    with av.open(str(film := path.with_name(".frame.mp4")), "w") as file:
        # With B-frames allowed, x265 takes a lone frame's decoding time from unset memory.
        options = {"x265-params": "log-level=none:pools=none:bframes=0"}
        stream = file.add_stream("libx265", 1, options=options, width=width, height=height)
        file.mux([*stream.encode(av.VideoFrame.from_ndarray(picture)), *stream.encode()])
    with av.open(str(film)) as file:
        setup, frame = file.streams[0].codec_context.extradata, bytes(next(file.demux()))
    brand, flags = box(b"ftyp", b"heic\0\0\0\0mif1heic"), bytes(4)
    properties = box(
        b"ipco",
        box(b"hvcC", setup),
        box(b"ispe", flags, struct.pack(">II", width, height)),
        box(b"irot", bytes([quarter_turns])),
    )
    meta = box(
        b"meta",
        flags,
        box(b"hdlr", bytes(8), b"pict", bytes(13)),
        box(b"pitm", flags, b"\0\1"),
        box(b"iinf", flags, b"\0\1", box(b"infe", struct.pack(">B3xHH4sx", 2, 1, 0, b"hvc1"))),
        box(b"iloc", flags, struct.pack(">BxHHHHII", 0x44, 1, 1, 0, 1, len(brand) + 8, len(frame))),
        box(b"iprp", properties, box(b"ipma", flags, b"\0\0\0\1\0\1\3\x81\2\x83")),
    )
    path.write_bytes(brand + box(b"mdat", frame) + meta)


def error_of(found, true):
    return np.abs(found.astype(int) - true).mean()


def test_heic_and_avif_photos_are_listed_and_read_upright(tmp_path):
    save_heic(tmp_path / "a.HEIC", PICTURE)
    save_heic(tmp_path / "b.heif", np.ascontiguousarray(np.rot90(PICTURE, -1)), quarter_turns=1)
    (exif := PIL.Image.Exif())[0x0112] = 6
    PIL.Image.fromarray(np.rot90(PICTURE)).save(tmp_path / "c.avif", exif=exif)
    errors = [error_of(read_photo(path), PICTURE) for path in photos_in(tmp_path)]
    assert len(errors) == 3
    assert max(errors) < 12


@pytest.mark.parametrize("true", [PICTURE, PICTURE[..., 0]], ids=["colour", "grey"])
@pytest.mark.parametrize(
    ("kind", "gain"), [(np.uint16, 257), (np.uint16, 16), (np.uint16, 4), (np.float32, 1 / 255)]
)
def test_a_deep_tiff_is_as_bright_as_its_picture(tmp_path, true, kind, gain):
    samples = (true[..., ::-1] if true.ndim == 3 else true).astype(kind) * kind(gain)
    cv2.imwrite(str(path := tmp_path / "a.tif"), samples, [cv2.IMWRITE_TIFF_COMPRESSION, 1])
    assert error_of(read_photo(path), true) < 1


def test_the_frames_of_a_folder_share_one_scale(tmp_path):
    for level in (4000, 4200):
        PIL.Image.fromarray(np.full((4, 4), level, np.uint16)).save(tmp_path / f"{level}.tif")
    frames = Photos("frames", photos_in(tmp_path))
    assert [frames.read().image.max() for _ in range(2)] == [15, 16]


@pytest.mark.parametrize("name", ["a.heic", "a.avif"])
def test_a_photo_that_is_cut_short_is_named(tmp_path, name):
    if (path := tmp_path / name).suffix == ".heic":
        save_heic(path, PICTURE)
    else:
        PIL.Image.fromarray(PICTURE).save(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(UnreadableImage, match=name):
        read_photo(path)
