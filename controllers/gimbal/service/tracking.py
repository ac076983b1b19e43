"""Following a target through a file."""

from contextlib import closing

from lobula.controllers.gimbal.job.tracking import Tracking
from lobula.controllers.loop import run_offline
from lobula.controllers.progress import Progress, Report
from lobula.drivers.address import Address


def track_file(address: Address, job: Tracking, seconds: float, report: Report) -> None:
    from lobula.drivers.cameras.files import open_path

    with closing(open_path(address)) as source:
        for reading, _ in run_offline(job, source, seconds):
            report(Progress(reading.time_s, source.duration_s, f"At {reading.time_s:.0f} s"))
