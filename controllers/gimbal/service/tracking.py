"""Following a target: through a file, or with a gimbal that one of the controllers steers."""

from collections.abc import Callable
from contextlib import closing

from lobula.controllers.devices.connection import Connection
from lobula.controllers.gimbal.job.rig_facts import assumptions, geometry_of, rig_name
from lobula.controllers.gimbal.job.tracking import Tracking
from lobula.controllers.gimbal.method.policy import LearnedLaw, Policy
from lobula.controllers.gimbal.method.steering import (
    NFQ,
    OPEN_LOOP,
    PID,
    ControlLaw,
    Geometry,
    HoldWhileLost,
    OpenLoop,
    Pid,
)
from lobula.controllers.gimbal.service.simulated_rig import build_like, tuned_gains
from lobula.controllers.gimbal.store.policies import PolicyStore
from lobula.controllers.loop import run_offline
from lobula.controllers.progress import Progress, Report
from lobula.controllers.workspace import Workspace
from lobula.drivers.address import Address
from lobula.drivers.errors import LobulaError
from lobula.drivers.sim.gimbal_mechanics import Build


def law_maker(
    name: str, geometry: Geometry, policy: Policy | None, build: Build | None = None
) -> Callable[[], ControlLaw]:
    """The PID is tuned in simulation, for the rig's delay, which blocks for a second."""
    if name == PID:
        gains = tuned_gains(build or build_like(geometry))
        return lambda: Pid(geometry, gains)
    if name == OPEN_LOOP:
        return lambda: OpenLoop(geometry)
    if policy is None:
        raise LobulaError("There is no policy for this gimbal yet. Learn one, or choose the PID.")
    return lambda: LearnedLaw(policy)


def steering_for(
    workspace: Workspace,
    device: Connection,
    name: str,
    policy: Policy | None,
    tell: Callable[[str], object],
) -> HoldWhileLost:
    """With no policy, it takes the workspace's. It tells what a baseline has to assume."""
    if policy := policy or PolicyStore(workspace, rig_name(device)).first_policy():
        policy.check(rig_name(device))
    elif name != NFQ and (assumed := assumptions(device)):
        tell(f"Until this gimbal has learned, its camera is taken to be {', '.join(assumed)}.")
    return HoldWhileLost(law_maker(name, geometry_of(device, policy), policy))


def track_file(address: Address, job: Tracking, seconds: float, report: Report) -> None:
    from lobula.drivers.cameras.files import open_path

    with closing(open_path(address)) as source:
        for reading, _ in run_offline(job, source, seconds):
            report(Progress(reading.time_s, source.duration_s, f"At {reading.time_s:.0f} s"))
