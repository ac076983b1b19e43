"""Other programs' recordings, and our own after other programs have repacked them."""

import base64
import json
from contextlib import closing, suppress

import av
import cv2
import numpy as np
import pytest
from foxglove_schemas_protobuf.CompressedVideo_pb2 import CompressedVideo
from foxglove_schemas_protobuf.RawImage_pb2 import RawImage
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores

from lobula.drivers.device import Actuator, Command, Description, Reading, Sensor
from lobula.drivers.errors import DeviceError
from lobula.drivers.recordings.rewriting import rewrite_texts
from lobula.drivers.recordings.writer import RecordingWriter
from lobula.drivers.registry import open_device
from lobula.drivers.ros.messages import standard_types
from lobula.drivers.ros.topics import COMPRESSED_IMAGE, IMAGE, RANGE_FINDER

COUNT, START_NS, PERIOD_NS = 10, 10**18, 10**8
ALL = list(range(COUNT))


def picture(number):
    return np.full((16, 16, 3), [20 * number, 0, 200], np.uint8)


def png(number):
    return cv2.imencode(".png", picture(number)[..., ::-1])[1]


def read_all(path, from_s=0):
    readings = []
    with closing(open_device(str(path))) as device, suppress(EOFError):
        device.seek(from_s)
        while True:
            readings.append(device.read())
    return readings


def numbers(readings):
    assert all(each.image[0, 0, 2] > 190 for each in readings), "red and blue are not swapped"
    return [round(each.image[0, 0, 0] / 20) for each in readings]


def ros_messages(is_ros1):
    """Topic, type, time and bytes. The rear camera runs backwards."""
    store = standard_types(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    serialize = store.serialize_ros1 if is_ros1 else store.serialize_cdr
    stamp = store.types["builtin_interfaces/msg/Time"](0, 0)
    header = store.types["std_msgs/msg/Header"](*([0] if is_ros1 else []), stamp, "")
    for number in ALL:
        for topic, kind, fields in (
            ("/sonar", RANGE_FINDER, (0, 0.1, 0.0, 20.0, float(number))),
            ("/image/compressed", COMPRESSED_IMAGE, ("png", png(number))),
            ("/rear", IMAGE, (16, 16, "rgb8", 0, 48, picture(COUNT - 1 - number).ravel())),
        ):
            data = bytes(serialize(store.types[kind](header, *fields), kind))
            early_ns = 1 if kind == RANGE_FINDER else 0
            yield topic, kind, START_NS + number * PERIOD_NS - early_ns, data


def write_bag(writer, is_ros1=False):
    store = standard_types(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    with writer:
        writer.add_connection("/compressed", COMPRESSED_IMAGE, typestore=store)  # it stays empty
        connections = {}
        for topic, kind, time_ns, data in ros_messages(is_ros1):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], time_ns, data)
    return writer.path


def write_mcap(path, encoding, messages, **options):
    with path.open("wb") as file:
        (writer := Writer(file, **options)).start()
        channels = {}
        for topic, kind, time_ns, data in messages:
            if topic not in channels:
                schema = writer.register_schema(kind, "", b"")
                channels[topic] = writer.register_channel(topic, encoding, schema)
            writer.add_message(channels[topic], time_ns, data, time_ns)
        writer.finish()
    return path


def ros1_bag(folder):
    (writer := rosbag1.Writer(folder / "a.bag")).set_compression(writer.CompressionFormat.LZ4)
    return write_bag(writer, is_ros1=True)


def ros2_folder(folder, storage="SQLITE3", compression=None):
    writer = rosbag2.Writer(folder / "a", version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    return write_bag(writer)


def split_without_index(folder):
    messages = list(ros_messages(False))
    write_mcap(folder / "a_9.mcap", "cdr", messages[:15])
    write_mcap(folder / "a_10.mcap", "cdr", messages[15:])
    (folder / "a_11.mcap").touch()
    return folder


def converted_from_ros1(folder):
    messages = ((t, kind.replace("/msg", ""), *rest) for t, kind, *rest in ros_messages(True))
    return write_mcap(folder / "a.mcap", "ros1", messages, compression=CompressionType.LZ4)


def by_topic(folder):
    return write_mcap(folder / "a.mcap", "cdr", sorted(ros_messages(False)), chunk_size=500)


BAGS = {
    "ros1": ros1_bag,
    "db3 folder": ros2_folder,
    "db3 file": lambda folder: ros2_folder(folder) / "a.db3",
    "index": lambda folder: ros2_folder(folder) / "metadata.yaml",
    "mcap folder": lambda folder: ros2_folder(folder, "MCAP"),
    "zipped files": lambda folder: ros2_folder(folder, compression="FILE"),
    "zipped messages": lambda folder: ros2_folder(folder, "MCAP", "MESSAGE"),
    "split": split_without_index,
    "converted": converted_from_ros1,
    "out of order": by_topic,
    "no chunks": lambda f: write_mcap(f / "a.mcap", "cdr", ros_messages(False), use_chunking=False),
}


@pytest.mark.parametrize("kind", BAGS)
def test_a_bag_plays_with_its_sensors_and_seeks(tmp_path, kind):
    readings = read_all(path := BAGS[kind](tmp_path))
    assert numbers(readings) == ALL
    assert [each.sensors["range"] for each in readings] == ALL
    assert [each.time_s for each in readings] == pytest.approx(np.arange(COUNT) / 10)
    assert numbers(read_all(path, from_s=0.65)) == ALL[7:]
    assert numbers(read_all(f"{path}?camera=rear")) == ALL[::-1]
    with closing(open_device(str(path))) as bag:
        assert (bag.description.rate_hz, bag.duration_s) == pytest.approx((10, 0.9))


def test_a_bag_that_was_cut_short_or_has_a_bad_picture_gives_the_rest(tmp_path, caplog):
    messages = list(ros_messages(False))
    messages[4] = (*messages[4][:3], b"\0\1\0\0")
    path = write_mcap(tmp_path / "a.mcap", "cdr", messages, chunk_size=500)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert numbers(read_all(path))[:3] == [0, 2, 3]
    assert "Skipping pictures of a.mcap" in caplog.text


def test_a_bag_that_cannot_be_played_says_why(tmp_path):
    with pytest.raises(DeviceError, match=r"/sonar carries sensor_msgs/msg/Range"):
        open_device(f"{ros1_bag(tmp_path)}?camera=/sonar")
    with pytest.raises(DeviceError, match=r"no pictures\. Topics: /sonar"):
        open_device(str(write_mcap(tmp_path / "a.mcap", "cdr", list(ros_messages(False))[::3])))
    with pytest.raises(DeviceError, match="flatbuffer"):
        read_all(
            write_mcap(tmp_path / "b.mcap", "flatbuffer", [("/a", "foxglove.RawImage", 1, b"")])
        )
    for name in ("c.bag", "c.db3"):
        (tmp_path / name).write_text("a shopping list" * 100)
        with pytest.raises(DeviceError, match=f"{name} cannot be played"):
            open_device(str(tmp_path / name))


def h264_messages():
    codec = av.CodecContext.create("libx264", "w")
    codec.width, codec.height, codec.pix_fmt = 16, 16, "yuv420p"
    codec.options = {"tune": "zerolatency", "preset": "ultrafast", "crf": "1"}
    for number in ALL:
        (packet,) = codec.encode(av.VideoFrame.from_ndarray(picture(number), "rgb24"))
        yield CompressedVideo(format="h264", data=bytes(packet)).SerializeToString()


def raw_messages():
    for number in ALL:
        image = RawImage(
            width=16, height=16, step=48, encoding="rgb8", data=picture(number).tobytes()
        )
        yield image.SerializeToString()


def json_messages():
    for number in ALL:
        yield json.dumps({"format": "png", "data": base64.b64encode(png(number)).decode()}).encode()


@pytest.mark.parametrize(
    ("encoding", "kind", "made"),
    [
        ("protobuf", "CompressedVideo", h264_messages),
        ("protobuf", "RawImage", raw_messages),
        ("json", "CompressedImage", json_messages),
    ],
)
def test_foxgloves_pictures(tmp_path, encoding, kind, made):
    messages = [("/eye", f"foxglove.{kind}", n * PERIOD_NS, data) for n, data in enumerate(made())]
    path = write_mcap(tmp_path / "a.mcap", encoding, messages, chunk_size=1)
    assert numbers(read_all(path)) == ALL
    assert numbers(read_all(path, from_s=0.5)) == ALL[5:]


@pytest.mark.parametrize("options", [{"chunk_size": 1}, {"use_chunking": False}])
def test_our_own_recording_after_a_tool_has_repacked_it_without_its_metadata(tmp_path, options):
    rover = Description("Rover", 10, True, frozenset({Actuator.DRIVE}), (Sensor("range", "m"),))
    with (tmp_path / "own.mcap").open("w+b") as file:
        writer = RecordingWriter(file, rover)
        for number in ALL:
            reading = Reading(None, {"range": number}, Command(number / 10))
            writer.add_state(time_ns := START_NS + number * PERIOD_NS, reading)
            writer.add_image(time_ns, picture(number))
        writer.add_event(time_ns, 20, "a secret")
        writer.finish()
        file.seek(0)
        stored = make_reader(file).iter_messages()
        messages = [(c.topic, schema.name, m.log_time, m.data) for schema, c, m in stored]
    path = write_mcap(tmp_path / "a.mcap", "protobuf", messages, **options)
    rewrite_texts(path, lambda text: text.replace("secret", "word"))
    with path.open("rb") as file:
        assert b"a word" in next(make_reader(file).iter_messages("/events"))[2].data
    readings = read_all(path)
    assert numbers(readings) == ALL
    assert [(e.sensors["range"], e.command.left * 10) for e in readings] == [(n, n) for n in ALL]
