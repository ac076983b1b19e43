"""Making one of the controllers ready for a rig."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from lobula.controllers.devices.connection import Connection
from lobula.controllers.gimbal.job.rig_facts import (
    assumptions,
    can_zoom,
    check_steers,
    geometry_of,
    rig_name,
    rig_of,
)
from lobula.controllers.gimbal.method.baselines import OpenLoop, Pid, Predictor, best_gains
from lobula.controllers.gimbal.method.framing import (
    LEAST_PERCENT,
    MOST_DEAD_ZONE_PERCENT,
    MOST_PERCENT,
    Follower,
    Framing,
)
from lobula.controllers.gimbal.method.policy import Policy
from lobula.controllers.gimbal.method.steering import (
    NFQ,
    OPEN_LOOP,
    PID,
    USUAL_SMOOTHNESS,
    ControlLaw,
    Floats,
    Geometry,
    Trials,
    shake_price_s2,
)
from lobula.controllers.gimbal.service.simulated_rig import SimulatedRig, run_trials
from lobula.controllers.gimbal.store.policies import PolicyStore
from lobula.controllers.tracking.targets import parse_numbers
from lobula.controllers.workspace import Workspace
from lobula.drivers.errors import LobulaError
from lobula.drivers.sim.gimbal_mechanics import COARSE, STANDARD, STEP_S, Build, Gimbals

_TUNING_SEED, _TUNING_TRIALS = 2**40, 16
_LATE_S = 0.4


def checked_framing(
    smoothness: int, dead_zone_percent: float, aim: str, keeps_size: bool
) -> Framing:
    """From the words of a command."""
    x, y = parse_numbers(aim.replace("%", ""), 2, "aim. Give x and y in percent, as in 33,50")
    if not LEAST_PERCENT <= min(x, y) <= max(x, y) <= MOST_PERCENT:
        raise LobulaError(
            f"The aim must be from {LEAST_PERCENT} to {MOST_PERCENT} percent each way."
        )
    if not 0 <= dead_zone_percent <= MOST_DEAD_ZONE_PERCENT:
        raise LobulaError(f"The dead zone must be from 0 to {MOST_DEAD_ZONE_PERCENT} percent.")
    return Framing(smoothness, dead_zone_percent, (x, y), keeps_size)


def steering_for(
    workspace: Workspace,
    device: Connection,
    name: str,
    policy: Policy | None,
    framing: Framing,
    tell: Callable[[str], object],
) -> Follower:
    """With no policy, it takes the workspace's. It tells what it has to assume or do without."""
    assert device.description is not None
    check_steers(device.description)
    if framing.keeps_size and not can_zoom(device.description):
        raise LobulaError(
            f"{device.name} has no zoom whose setting and range are known, so it cannot keep a "
            "subject's size. For an ONVIF camera, give its optical zoom in the address, as zoom=4."
        )
    if policy := policy or PolicyStore(workspace, rig_of(device)).first_policy():
        policy.check(rig_name(device))
    elif name != NFQ and (assumed := assumptions(device)):
        tell(f"Until this gimbal has learned, its camera is taken to be {', '.join(assumed)}.")
    geometry = geometry_of(device, policy)
    new_law = law_maker(name, geometry, policy, framing.smoothness)
    if framing.smoothness != USUAL_SMOOTHNESS and not takes_smoothness(name, policy):
        tell("The smoothness has no effect on this controller.")
    return Follower(new_law, framing, geometry.motors)


def takes_smoothness(name: str, policy: Policy | None) -> bool:
    return bool(policy and policy.takes_smoothness) if name == NFQ else name != OPEN_LOOP


def law_maker(
    name: str,
    geometry: Geometry,
    policy: Policy | None,
    smoothness: int | None,
    build: Build | None = None,
) -> Callable[[], ControlLaw]:
    """Gains are searched in simulation, which blocks for two seconds.

    With no `smoothness` they are those of the least error, and a policy is as smooth as usual.
    """
    if name == OPEN_LOOP:
        return partial(OpenLoop, geometry)
    if name != NFQ:
        kind = Pid if name == PID else Predictor
        gains = _tuned_gains(kind, build or _build_like(geometry, kind), smoothness)
        return partial(kind, geometry, gains)
    if policy is None:
        raise LobulaError(
            "There is no policy for this gimbal yet. Learn one, or choose the predictor or the PID."
        )
    policy.warm_up()
    return partial(policy.new_law, USUAL_SMOOTHNESS if smoothness is None else smoothness)


def _build_like(geometry: Geometry, kind: type[Pid | Predictor]) -> Build:
    """A simulator that is as late to answer as that rig, whose step may be longer."""
    motors, delay_steps = geometry.motors, geometry.delay_steps
    if kind is Pid:  # its gains count seconds, and the predictor's count steps
        delay_steps = round((delay_steps + 1) * motors.step_s / STEP_S) - 1
    # A late rig would lose the standard one's targets, whatever its gains.
    grade = COARSE if delay_steps * STEP_S >= _LATE_S or motors.speed_steps else STANDARD
    # Gains for a delay that never varies are unstable with one that is a frame longer.
    spread = max(grade.delay_spread_steps, 1)
    grade = grade._replace(
        command_steps=motors.command_steps,
        speed_steps=motors.speed_steps,
        delay_spread_steps=spread,
    )
    return Build(delay_steps=max(delay_steps, spread), grade=grade)


@cache
def _tuned_gains(kind: type[Pid | Predictor], build: Build, smoothness: int | None) -> Floats:
    """On paths that no comparison uses. Both kinds get the same search."""
    geometry = SimulatedRig(build).geometry
    latency_s = geometry.motors.latency_s(geometry.delay_steps)
    price_s2 = 0 if smoothness is None else shake_price_s2(smoothness, latency_s)

    def costs(gains: Floats) -> Floats:
        gimbals = Gimbals(build, _TUNING_TRIALS, np.random.default_rng(_TUNING_SEED), len(gains))
        offsets_deg = run_trials(kind(geometry, gains.repeat(_TUNING_TRIALS, axis=0)), gimbals)
        each = (Trials(part, STEP_S) for part in np.split(offsets_deg, len(gains)))
        return np.array([one.rms_error_deg**2 + price_s2 * one.shake_deg_s**2 for one in each])

    return best_gains(kind.BOUNDS, costs)
