"""Lobula's public names, for scripts and plug-ins.

Every import of ours passes through here, so each name is loaded only when it is first used.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lobula.controllers.evolution.job.pilot import Pilot
    from lobula.controllers.evolution.service.evaluation import Evaluation, evaluate
    from lobula.controllers.evolution.service.search import continue_run, continue_study, start_run
    from lobula.controllers.evolution.store.genome import Genome
    from lobula.controllers.loop import Finished, Job
    from lobula.controllers.station import Station
    from lobula.controllers.workspace import Workspace
    from lobula.drivers.address import Address
    from lobula.drivers.device import Actuator, Command, Description, Device, Reading, Sensor
    from lobula.drivers.errors import DeviceError, LobulaError
    from lobula.drivers.links.exchanges import BadReply, Exchanges
    from lobula.drivers.links.link import Link

_MODULES = {
    "Evaluation": "controllers.evolution.service.evaluation",
    "evaluate": "controllers.evolution.service.evaluation",
    "Genome": "controllers.evolution.store.genome",
    "Pilot": "controllers.evolution.job.pilot",
    "continue_run": "controllers.evolution.service.search",
    "start_run": "controllers.evolution.service.search",
    "continue_study": "controllers.evolution.service.search",
    "Finished": "controllers.loop",
    "Job": "controllers.loop",
    "Station": "controllers.station",
    "Workspace": "controllers.workspace",
    "Address": "drivers.address",
    "Actuator": "drivers.device",
    "Command": "drivers.device",
    "Description": "drivers.device",
    "Device": "drivers.device",
    "Reading": "drivers.device",
    "Sensor": "drivers.device",
    "DeviceError": "drivers.errors",
    "LobulaError": "drivers.errors",
    "BadReply": "drivers.links.exchanges",
    "Exchanges": "drivers.links.exchanges",
    "Link": "drivers.links.link",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
