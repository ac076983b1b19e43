"""Starts real ROS 2 robots, and keeps what they are told."""

import json
import os
import subprocess
import threading
from pathlib import Path

from tests.outside.environments import python_with
from tests.outside.isolation import is_isolated
from tests.support import eventually

DOMAIN = 7


def ros_python():
    """These wheels are of ROS 2 Kilted, but are not the ROS project's own."""
    messages = (f"ros-{package}-msgs==5.5.1" for package in ("geometry", "sensor", "nav"))
    return python_with("ros", "ros-rclpy==9.1.2", "ros-rmw-fastrtps-cpp==9.3.3", *messages)


class RosRobot:
    """The choices are those of ros_robot.py."""

    def __init__(self, **choices):
        assert is_isolated(), "ROS 2 would announce itself on a real network"
        self.process = subprocess.Popen(
            [ros_python(), Path(__file__).with_name("ros_robot.py"), json.dumps(choices)],
            stdout=subprocess.PIPE,
            # A node that is killed would leave its shared memory behind.
            env=os.environ | {"ROS_DOMAIN_ID": str(DOMAIN), "FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"},
        )
        self._lines = []
        self._listener = threading.Thread(target=self._listen)
        self._listener.start()
        eventually(lambda: self._lines or self.process.poll() is not None)
        assert self._lines, "the robot did not start"

    @property
    def commands(self):
        return self._lines[1:]

    @property
    def moving(self):
        return bool(self._lines[-1].get("forward") or self._lines[-1].get("turn"))

    def kill(self):
        self.process.kill()
        self.process.wait()
        self._listener.join()
        self.process.stdout.close()

    def _listen(self):
        for line in self.process.stdout:
            self._lines.append(json.loads(line))
