"""A visit on video, and the alarms that a workspace holds."""

from lobula.controllers.surveillance.store.alarm_table import AlarmTable
from lobula.controllers.surveillance.store.alarms import AlarmFilter
from lobula.drivers.registry import open_device
from tests.support import write_video


def visit_video(folder):
    """Of its hundred frames, 70 to 89 show an intruder."""
    room, images = open_device("sim://room?mount=fixed&seed=1"), []
    for count, cue in ((70, "Standing intruder"), (20, "Everyone out"), (10, "Everyone out")):
        images += [room.read().image for _ in range(count)]
        room.cue(cue)
    return write_video(folder / "visit.mp4", images)


def stored_alarms(workspace, page=0):
    with workspace.database() as database:
        return AlarmTable(workspace, database).page(AlarmFilter(), page)
