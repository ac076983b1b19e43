"""The file that holds a gimbal's episodes."""

from pathlib import Path

import numpy as np

from lobula.controllers.gimbal.method.experience import Episode, Experience, rig_alone
from lobula.controllers.gimbal.method.steering import MotorFacts
from lobula.controllers.outputs import OutputKind
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.arrays import names_of_arrays, reading_arrays, write_arrays
from lobula.drivers.files import timestamp

VERSION = 2
TRANSITIONS = OutputKind(
    "file of transitions",
    lambda path: {"version", "rig", "log", "actions"} <= names_of_arrays(path),
    homes=(f"{Place.POLICIES}/*.npz",),
)


def new_transitions_path(workspace: Workspace) -> Path:
    return workspace.folder / Place.POLICIES / f"{timestamp()}.npz"


def write_transitions(path: Path, experience: Experience) -> None:
    logs, actions = zip(*experience.episodes, strict=True)
    facts = {"rig": experience.rig, "efforts": experience.efforts, "carries": experience.carries}
    steps = {"log": np.vstack(logs), "actions": np.concatenate(actions)}
    motors = experience.motors._asdict()
    write_arrays(path, VERSION, {**facts, **motors, **steps, "lengths": list(map(len, logs))})


def read_transitions(path: Path) -> Experience:
    with reading_arrays(path, VERSION, "a gimbal's transitions") as stored:
        ends, efforts = np.cumsum(stored["lengths"])[:-1], tuple(stored["efforts"].tolist())
        episodes = map(Episode, *(np.split(stored[name], ends) for name in Episode._fields))
        rig, motors = rig_alone(str(stored["rig"])), MotorFacts()
        if stored["version"] > 1:
            step_s, top_deg_s, every, speeds = (
                stored[name].tolist() for name in MotorFacts._fields
            )
            motors = MotorFacts(step_s, top_deg_s, every, tuple(speeds))
        return Experience(rig, motors, efforts, int(stored["carries"]), tuple(episodes))
