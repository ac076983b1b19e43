"""The robots in a ROS 2 domain."""

from contextlib import closing

from lobula.drivers.ros.dds import Participant
from lobula.drivers.ros.network import RosNetwork
from lobula.drivers.ros.topics import KINDS, TopicGraph, TopicRole, likeliest


def targets_in(graph: TopicGraph, domain: int) -> dict[str, str]:
    """A name for what follows `ros2://`, for each robot, or else for each drive or a camera."""
    targets = {f"{domain}{each}": f"ROS 2 robot {domain}{each}" for each in graph.robots()}
    for drive in graph.drives():
        if not any(map(drive.is_within, graph.robots())):
            targets[f"{domain}?drive={drive.name}"] = f"ROS 2 robot on {drive.name}"
    cameras = (
        each for each in graph.offered(TopicRole.CAMERA) if each.kind in KINDS[TopicRole.CAMERA]
    )
    if not targets and (camera := likeliest(cameras)):
        targets[f"{domain}?only=camera"] = f"ROS 2 camera {camera.name}"
    return targets


def search(domain: int) -> dict[str, str]:
    """Announces itself on the network, and listens for some seconds. It publishes nothing."""
    with closing(Participant(RosNetwork(domain))) as participant:
        participant.search(lambda: False)
        return targets_in(participant.graph, domain)
