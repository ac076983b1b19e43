"""Lobula's public names, for scripts and plug-ins.

Every import of ours passes through here, so each name is loaded only when it is first used.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lobula.controllers.evolution.evaluation import Evaluation, evaluate
    from lobula.controllers.evolution.genome import Genome
    from lobula.controllers.evolution.pilot import Pilot
    from lobula.controllers.evolution.search import continue_run, start_run
    from lobula.controllers.evolution.study import continue_study
    from lobula.controllers.loop import Finished, Job
    from lobula.controllers.station import Station
    from lobula.controllers.workspace import Workspace
    from lobula.drivers.address import Address
    from lobula.drivers.device import Actuator, Command, Description, Device, Reading, Sensor
    from lobula.drivers.errors import DeviceError, LobulaError
    from lobula.drivers.links.exchanges import BadReply, Exchanges
    from lobula.drivers.links.link import Link

_MODULES = {
    "Evaluation": "controllers.evolution.evaluation",
    "evaluate": "controllers.evolution.evaluation",
    "Genome": "controllers.evolution.genome",
    "Pilot": "controllers.evolution.pilot",
    "continue_run": "controllers.evolution.search",
    "start_run": "controllers.evolution.search",
    "continue_study": "controllers.evolution.study",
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
