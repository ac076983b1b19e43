"""Lobula's public names, for scripts and plug-ins. `python -m lobula` is the `lobula` command."""

# A worker process imports its parent's main module under this other name, and needs none of it.
if __name__ == "__main__":
    from app.main import main

    main()
elif __name__ != "__mp_main__":
    from controllers.evolution.evaluation import Evaluation, evaluate
    from controllers.evolution.genome import Genome
    from controllers.evolution.pilot import Pilot
    from controllers.evolution.search import continue_run, start_run
    from controllers.evolution.study import continue_study
    from controllers.loop import Finished, Job
    from controllers.station import Station
    from controllers.workspace import Workspace
    from drivers.address import Address
    from drivers.device import Actuator, Command, Description, Device, Reading, Sensor
    from drivers.errors import DeviceError, LobulaError
    from drivers.links.exchanges import BadReply, Exchanges
    from drivers.links.link import Link

__all__ = [
    "Actuator",
    "Address",
    "BadReply",
    "Command",
    "Description",
    "Device",
    "DeviceError",
    "Evaluation",
    "Exchanges",
    "Finished",
    "Genome",
    "Job",
    "Link",
    "LobulaError",
    "Pilot",
    "Reading",
    "Sensor",
    "Station",
    "Workspace",
    "continue_run",
    "continue_study",
    "evaluate",
    "start_run",
]
