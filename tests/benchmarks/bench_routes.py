"""Routes of 100 m in the park, under other light; and stopping off the route.

`./run bench routes` takes two routes. For twenty, run this module with the argument 20.
"""

import sys
import time
from contextlib import suppress

from lobula.controllers.loop import Finished
from lobula.controllers.progress import unwatched
from lobula.controllers.teaching.method.action_selection import ExtractorSelection
from lobula.controllers.teaching.service import learning, simulated
from lobula.controllers.teaching.service.running import job_for
from lobula.controllers.workspace import Workspace
from lobula.drivers.address import Address
from lobula.drivers.device import STOP
from lobula.drivers.registry import open_device
from tests.benchmarks.timing import SCRATCH

FIRST_PARK, WORKSPACE = 4001, Workspace.find()


def repeat(park):
    address, started_s = Address.parse(f"sim://route?park={park}"), time.process_time()
    route = simulated.learn_walk(address, park, unwatched)
    learned_s = time.process_time()
    (trial,) = simulated.run_trials(
        route, address, 1, park + 5000, ExtractorSelection.ALL, unwatched
    )
    print(
        f"Park {park}: {len(route)} key frames in {learned_s - started_s:.0f} s; arrived "
        f"{trial.arrived}, left the path {trial.contact}, {time.process_time() - learned_s:.0f} s",
        flush=True,
    )
    return trial.arrived and not trial.contact


def drive(job, world, steps):
    """For each step, whether it stood and asked."""
    stood = []
    with suppress(Finished):
        for _ in range(steps):
            world.write(command := job.step(world.read(), world.description))
            stood.append(command == STOP and job.asks)
    return stood


def off_the_route(name, skill, home, options=""):
    """Started in another park, or carried there while it drives on its own route."""
    started, carried = [], []
    for trial in range(20):
        other = open_device(f"sim://route?park={FIRST_PARK + 100 + trial}&seed={trial}{options}")
        (job := job_for(skill)).prepare(other.description)
        started.append(drive(job, other, 10)[-1])
        (job := job_for(skill)).prepare(other.description)
        if not drive(job, open_device(f"{home}&seed={trial + 1}"), 30 + trial % 7)[-1]:
            carried.append(drive(job, other, 10)[-1])
    print(
        f"{name}: stood and asked within 1 s in {sum(started)} of 20 starts elsewhere. At home it "
        f"was driving after 3 s in {len(carried)} of 20, and {sum(carried)} of those stood and "
        "asked within 1 s of being carried off.",
        flush=True,
    )


def driven_task():
    home = f"sim://route?park={FIRST_PARK}&length=30&trees=no"
    simulated.demonstrate(Address.parse(home), 1, 1, SCRATCH / "drive", WORKSPACE, unwatched)
    skill, _ = learning.learn(SCRATCH / "drive", True, WORKSPACE, unwatched)
    (trial,) = simulated.run_trials(
        skill, Address.parse(home), 1, 1, ExtractorSelection.SUBSETS, unwatched
    )
    print(f"A driven task on its own path: {trial}")
    off_the_route("A driven task", skill, home, "&trees=no")


def walked_route():
    home = f"sim://route?park={FIRST_PARK}&length=40"
    route = simulated.learn_walk(Address.parse(home), 1, unwatched)
    off_the_route("A walked route", route, home)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 2
    driven_task()
    walked_route()
    print(f"{sum(repeat(FIRST_PARK + each) for each in range(count))} of {count} routes repeated.")
