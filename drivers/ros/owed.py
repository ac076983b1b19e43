"""A note on disk of a robot that we have left moving.

Others may be driving a ROS robot, so opening one does not by itself send it a stop. The note tells
a guardian, or a later Lobula, that a stop is owed, and on which topic.
"""

import hashlib
import json
from collections.abc import Mapping

import platformdirs

from lobula.drivers.errors import DeviceError
from lobula.drivers.ros.settings import Settings
from lobula.drivers.ros.topics import Topic, TopicRole

_VERSION = 1


class OwedStop:
    """For the robot at one domain, namespace and `drive` option."""

    def __init__(self, settings: Settings) -> None:
        robot = f"{settings.place} {settings.names.get(TopicRole.DRIVE, '')}"
        name = hashlib.sha256(robot.encode()).hexdigest()[:16]
        self._path = platformdirs.user_state_path("lobula") / "owed-stops" / f"{name}.json"

    def topics(self) -> dict[TopicRole, Topic]:
        """Its drive, and any odometry, by which the robot is told from an onlooker. Or none."""
        try:
            noted = json.loads(self._path.read_bytes())["topics"]
        except (OSError, ValueError):  # a note is whole before the robot moves
            return {}
        return {TopicRole(role): Topic(*topic) for role, topic in noted.items()}

    def note(self, topics: Mapping[TopicRole, Topic]) -> None:
        """Before every move, since a second Lobula may have taken the note away."""
        if self.topics():
            return
        kept = {
            role: topics[role] for role in (TopicRole.DRIVE, TopicRole.ODOMETRY) if role in topics
        }
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.write_text(json.dumps({"version": _VERSION, "topics": kept}))
        except OSError as error:
            raise DeviceError(
                f"The robot cannot be guarded, since {self._path} cannot be written: "
                f"{error.strerror}."
            ) from error

    def settle(self) -> None:
        self._path.unlink(missing_ok=True)
