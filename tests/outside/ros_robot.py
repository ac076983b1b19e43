"""A robot made of a real rclpy node, with no watchdog. It runs in an environment of its own.

Its one argument is JSON that overrides `CHOICES`. It prints a line of JSON for each command.
"""

import array
import itertools
import json
import math
import random
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import BatteryState, CompressedImage, Image, LaserScan, Range

CHOICES = {
    "namespace": "",
    "drive": "Twist",
    "parts": ["odom", "scan", "battery", "raw"],
    "best_effort": False,
    "deadline_s": 0,
    "size": [64, 48],
    "jpegs": [],
    "clock_ahead_s": 0,
}
choices = SimpleNamespace(**CHOICES | json.loads(sys.argv[1]))
rclpy.init()
node = rclpy.create_node("robot", namespace=choices.namespace)
reliability = ReliabilityPolicy.BEST_EFFORT if choices.best_effort else ReliabilityPolicy.RELIABLE
qos = QoSProfile(depth=10, reliability=reliability)


def say(**facts):
    print(json.dumps(facts | {"at_s": time.monotonic()}), flush=True)


def clock():
    return node.get_clock().now() + Duration(seconds=choices.clock_ahead_s)


def obey(message):
    twist, age_s = message, None
    if isinstance(message, TwistStamped):
        twist, stamp = message.twist, message.header.stamp
        age_s = clock().nanoseconds / 1e9 - stamp.sec - stamp.nanosec / 1e9
    odometry.twist.twist = twist
    say(forward=twist.linear.x, turn=twist.angular.z, age_s=age_s)


def repeat(topic, period_s, *messages):
    turns = itertools.cycle(messages)

    def publish():
        message = next(turns)
        message.header.stamp = clock().to_msg()
        publisher.publish(message)

    publisher = node.create_publisher(type(messages[0]), topic, qos)
    node.create_timer(period_s, publish)


def raw_picture(width, height):
    """A red pixel, and then noise."""
    data = array.array("B", b"\0\0\xff" + random.randbytes(3 * width * height - 3))
    return Image(width=width, height=height, step=3 * width, encoding="bgr8", data=data)


def compressed_picture(path):
    data = array.array("B", Path(path).read_bytes())
    return CompressedImage(format="rgb8; jpeg compressed bgr8", data=data)


odometry = Odometry()
pose = odometry.pose.pose
pose.position.x, pose.position.y = 1.5, -2.0
pose.orientation.z, pose.orientation.w = math.sin(math.radians(15)), math.cos(math.radians(15))
if "odom" in choices.parts:
    repeat("odom", 0.05, odometry)
if "scan" in choices.parts:
    # From straight ahead round to the left, as a TurtleBot's. The nearest thing is behind it.
    ranges = [0.0, *[3.0] * 179, 0.2, *[math.inf] * 174, 1.25, *[math.nan] * 4]
    scan = LaserScan(angle_increment=math.radians(1), range_min=0.1, range_max=8.0, ranges=ranges)
    repeat("scan", 0.2, scan)
if "sonar" in choices.parts:
    repeat("sonar", 0.2, Range(min_range=0.02, max_range=4.0, range=0.75))
if "battery" in choices.parts:  # latched, and sent once
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    battery = node.create_publisher(BatteryState, "battery_state", latched)
    battery.publish(BatteryState(percentage=0.5, voltage=12.0))
if "raw" in choices.parts:
    repeat("camera/image_raw", 0.1, *(raw_picture(*choices.size) for _ in range(3)))
if choices.jpegs:
    repeat("camera/image_raw/compressed", 0.1, *map(compressed_picture, choices.jpegs))
if choices.drive:
    asked = QoSProfile(
        depth=10, reliability=reliability, deadline=Duration(seconds=choices.deadline_s)
    )
    kinds = {"Twist": Twist, "TwistStamped": TwistStamped, "Range": Range}
    node.create_subscription(kinds[choices.drive], "cmd_vel", obey, asked)
say(ready=True)
rclpy.spin(node)
