import threading

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt

from lobula.controllers.boxes import Box
from lobula.controllers.devices.tuning import Tuning
from lobula.controllers.gimbal import controller as gimbal_controller
from lobula.controllers.gimbal.method.baselines import Pid
from lobula.controllers.gimbal.method.framing import Framing
from lobula.controllers.gimbal.method.steering import Trials, still
from lobula.controllers.gimbal.store.policies import PolicyStore, RigIdentity
from lobula.controllers.progress import Cancelled
from lobula.controllers.tracking.blob_tracker import vivid_box
from lobula.controllers.tracking.targets import AnyOf, Track, TrackState
from lobula.drivers.device import STOP
from lobula.drivers.files import write_bytes
from lobula.drivers.registry import open_device
from lobula.resources import GIMBAL_POLICY
from lobula.widgets.views.throttle import Throttle
from tests.rigs import MjpegServer


@pytest.fixture
def panel(user):
    user.enter("Track")
    return user.panel("Gimbal")


def box_the_ball(user, panel):
    user.until(lambda: panel.picture.isVisible() and panel.picture.image is not None)
    box, frame = vivid_box(panel.picture.image), panel.picture.frame
    corners = (np.array(box[:2]), box[:2] + box.size)
    user.drag(
        panel.picture,
        *((frame.topLeft() + QPointF(*each * frame.width() / 480)).toPoint() for each in corners),
    )


def with_the_ball_in_view(user, panel, condition):
    """While the gimbal holds still for slow work, the ball may wander off. It is put back."""
    putting_back = Throttle(2.0)

    def holds():
        if "lost" in panel.picture.caption and putting_back.passes():
            user.station.current.new_trial()
        return condition()

    user.until(holds)


def test_one_click_tracks_and_a_hidden_target_holds_the_gimbal(user, panel):
    user.click(panel.stack.start)
    user.until(lambda: panel.insight.content.q_map.image is not None and user.command != STOP)
    user.click_box(panel.arrows)
    user.until(lambda: panel.controller.state.arrows is not None)
    user.click_box(panel.stills)
    user.until(lambda: panel.controller.state.stills.count)
    user.click(hide := panel.cues.buttons["Hide or show the ball"])
    user.until(lambda: "lost" in panel.picture.caption)
    user.wait_readings()
    assert user.command == STOP
    user.click(panel.stop)
    user.until(lambda: "Stills saved" in panel.notice.text())
    user.click(hide)


class ScriptedTracker:
    """It answers what the test tells it to."""

    note, track = "", Track(TrackState.SEARCHING)

    def __init__(self, wanted, *_):
        self.wanted, self.is_closed = wanted, False

    def open(self):
        pass

    def update(self, image):
        return self.track

    def close(self):
        self.is_closed = True


@pytest.fixture
def scripted(user, panel, monkeypatch):
    monkeypatch.setattr(gimbal_controller, "Tracker", ScriptedTracker)
    user.station.connect("sim://gimbal")
    user.until(lambda: panel.picture.isVisible() and panel.picture.image is not None)


@pytest.mark.usefixtures("scripted")
def test_a_click_on_the_picture_names_the_target(user, panel):
    frame = panel.picture.frame
    user.click(panel.picture, (frame.center() + QPointF(frame.width() / 4, 0)).toPoint())
    user.until(lambda: panel.controller.state.job)
    assert panel.controller.state.job.tracker.wanted == pytest.approx((360, 180), abs=1.5)


@pytest.mark.usefixtures("scripted")
def test_any_person_is_awaited_followed_and_lost_in_plain_words(user, panel):
    user.click(panel.any_person)
    user.until(lambda: panel.controller.state.job)
    tracker, box = panel.controller.state.job.tracker, Box(300, 150, 30, 60)
    assert tracker.wanted == AnyOf("person")
    tracker.note = "Downloading the detector…"
    user.until(lambda: panel.notice.text() == tracker.note)
    assert (panel.picture.caption, user.command) == ("Looking for the target", STOP)
    for track, words in (
        (Track(TrackState.SEEN, box), "Tracking"),
        (Track(TrackState.COASTING, box), "hidden"),
        (Track(TrackState.LOST), "lost"),
    ):
        tracker.track = track
        user.until(lambda words=words: words in panel.picture.caption)
        user.until(lambda track=track: (user.command == STOP) == (track.box is None))
    user.click(panel.stop)
    assert tracker.is_closed


def test_the_framing_takes_effect_while_tracking(user, panel):
    user.station.connect("sim://gimbal?target=slow&seed=2")
    box_the_ball(user, panel)
    user.click_tab(panel.tabs, 1)
    tab = panel.framing
    user.until(
        lambda: tab.smoothness.value() == 5 and tab.smoothness.isEnabled() and panel.picture.boxes
    )
    user.bot.keyClick(tab.smoothness, Qt.Key.Key_PageUp)
    user.type_in(tab.aim[0], "20", enter=True)
    user.until(lambda: any(abs(box.middle[0] - 96) < 10 for box, _ in panel.picture.boxes))
    user.type_in(tab.dead_zone, "25", enter=True)
    user.click_box(tab.keeps_size)
    job, chosen = panel.controller.state.job, Framing(6, 25, (20, 50), keeps_size=True)
    user.until(lambda: getattr(job.steering, "framing", None) == chosen)
    user.click(panel.cues.buttons["Move it away or back"])
    user.until(lambda: user.command.zoom > 0 and not user.command.pan)
    user.click(tab.reset)
    user.until(lambda: tab.aim[0].value() == 50 and user.command.pan and not user.command.zoom)


def test_a_stop_while_tracking_starts_up_is_not_lost(user, panel, monkeypatch):
    reached, go_on, recall = threading.Event(), threading.Event(), PolicyStore.policy
    user.station.connect("sim://gimbal?reverse=pan")
    user.until(lambda: "reverse" in panel.controller.state.learning.rig.name)
    monkeypatch.setattr(
        PolicyStore, "policy", lambda *given: (reached.set(), go_on.wait(), recall(*given))[-1]
    )
    box_the_ball(user, panel)
    user.until(reached.is_set)
    user.click(panel.stop)
    go_on.set()
    user.until(lambda: not panel.controller.busy)
    assert not user.station.loops


def test_the_simulated_gimbal_is_one_click_away_after_another_task(user, panel):
    user.station.connect("sim://door")
    user.click(panel.simulate)
    user.until(lambda: panel.picture.boxes and not panel.simulate.isVisible())
    assert user.station.current.name == "Simulated gimbal"


@pytest.mark.slow
def test_a_rig_without_a_policy_holds_still_until_it_has_learned_and_is_then_compared(user, panel):
    user.station.connect("sim://gimbal?reverse=pan&seed=1")
    box_the_ball(user, panel)
    user.until(lambda: "no policy yet" in panel.notice.text() and panel.picture.boxes)
    assert user.command == STOP
    user.click_tab(panel.tabs, 2)
    user.choose(panel.learning.content.recipe, "Denoised")  # it is the quicker to fit
    user.type_in(panel.learning.content.episodes, "4")
    user.until(lambda: panel.learning.content.duration.text() == "0.7 min of motion")
    user.click(panel.learning.content.learn)
    user.until(lambda: panel.learning.content.status.text().startswith("Policy of 4 episodes, 0."))
    user.until(lambda: "min of the gimbal's motion" in panel.notice.text())
    with_the_ball_in_view(user, panel, lambda: user.command != STOP)
    user.click(panel.learning.content.compare)
    user.until(
        lambda: (
            len(panel.learning.content.result.values)
            == len(panel.learning.content.shake.values)
            == 4
        )
    )
    user.choose(panel.steers_by, "Open loop")
    user.choose(panel.steers_by, "PID")
    job = panel.controller.state.job
    with_the_ball_in_view(user, panel, lambda: isinstance(getattr(job.steering, "law", None), Pid))


def test_limits_and_centre_are_saved_and_the_gimbal_goes_there(user, panel):
    device = user.station.connect("sim://gimbal")
    user.until(panel.tabs.isVisible)
    user.click_tab(panel.tabs, 3)
    _, centre, highest = panel.limits.fields[0]
    user.until(lambda: highest.value() == 150)
    user.type_in(highest, "40", enter=True)
    user.type_in(centre, "12", enter=True)
    user.click(panel.centre)
    user.until(lambda: not panel.controller.state.loop.running)
    assert device.snapshot.reading.sensors["pan"] == pytest.approx(12, abs=1.5)
    user.until(lambda: user.station.book.tuning(device.address) == device.tuning)
    assert device.tuning.limits_deg[0] == (-150, 40)


def test_the_gimbal_holds_still_when_the_chosen_recipe_has_no_policy(user, panel):
    (gimbal := user.controller("Gimbal")).track_simulated()
    user.until(lambda: gimbal.state.job and gimbal.state.job.steering is not still)
    user.click_tab(panel.tabs, 2)
    user.choose(panel.learning.content.recipe, "Original")
    user.until(lambda: gimbal.state.job.steering is still and "no policy" in panel.notice.text())


def test_each_recipe_has_its_own_policy_and_an_opened_one_is_kept(user, panel, workspace):
    user.station.connect("sim://gimbal")
    user.until(panel.tabs.isVisible)
    user.click_tab(panel.tabs, 2)
    learning = panel.learning.content
    user.until(lambda: "Policy of" in learning.status.text())
    user.choose(learning.recipe, "Original")
    user.until(lambda: learning.status.text() == "No policy yet" and not user.station.tasks.active)
    store = PolicyStore(workspace, RigIdentity("Simulated gimbal"))
    assert (store.policy("original"), learning.save.isEnabled()) == (None, False)
    write_bytes(path := store.policy_path("original"), b"the old one")
    user.pick(learning.more, "Open")
    user.answer_dialog(GIMBAL_POLICY)
    user.until(lambda: "in use" in panel.notice.text() and "Policy of" in learning.status.text())
    assert store.policy("original").onnx == GIMBAL_POLICY.read_bytes()
    assert [each.read_bytes() for each in path.parent.glob("* until *")] == [b"the old one"]


def test_a_slip_of_the_mouse_stops_neither_tracking_nor_learning(user, panel, monkeypatch):
    def endless(task, *_, report):
        task.cancelled.wait()
        raise Cancelled

    monkeypatch.setattr(user.station.tasks, "in_worker", endless)
    user.click(panel.stack.start)
    user.until(lambda: panel.picture.boxes and panel.steers_by.isEnabled())
    loop = panel.controller.state.loop
    panel.controller.track(loop.connection, panel.picture.image, Box(9, 9, 2, 2))
    user.until(lambda: "at least 4 pixels" in panel.notice.text())
    user.click_tab(panel.tabs, 2)
    user.click(panel.learning.content.learn)
    user.until(lambda: not panel.learning.content.learn.isEnabled())
    task, middle = panel.controller.task, panel.picture.frame.center().toPoint()
    user.drag(panel.picture, middle - QPoint(40, 40), middle + QPoint(40, 40))
    assert loop.running
    assert not task.cancelled.is_set()


def test_stills_end_when_another_device_is_tracked(user, panel):
    user.click(panel.stack.start)
    user.until(lambda: panel.picture.boxes)
    user.click_box(panel.stills)
    user.until(lambda: panel.controller.state.stills.count)
    other = user.station.connect("sim://gimbal?seed=1")
    user.until(lambda: other.snapshot and not panel.stills.isEnabled())
    box_the_ball(user, panel)
    user.until(lambda: "Stills saved" in panel.notice.text() and panel.picture.boxes)
    assert panel.controller.state.job.stills is None


def test_quitting_ends_the_stills(user, panel):
    before = set(threading.enumerate())
    user.click(panel.stack.start)
    user.until(lambda: panel.picture.boxes)
    user.click_box(panel.stills)
    stills = panel.controller.state.stills
    user.until((stills.folder / "stills.csv").exists)
    (writer,) = (each for each in set(threading.enumerate()) - before if "stills" in each.name)
    panel.window().quit_now()
    writer.join(5)
    assert not writer.is_alive()
    assert len(list((stills.folder / "images").iterdir())) == stills.count


def test_a_gimbal_without_a_camera_has_its_limits_and_a_hint(user, panel, bench):
    user.station.connect(bench("maestro").address)
    user.until(lambda: panel.picture.isVisible() and "Set-up" in panel.picture.when_empty)
    user.click_tab(panel.tabs, 3)
    lowest, centre, _ = panel.limits.fields[0]
    user.until(lambda: lowest.value() == -45)
    user.type_in(lowest, "20", enter=True)
    assert user.station.current.tuning.centre_deg == (20, 0)
    user.until(lambda: centre.value() == 20)


def test_a_dead_outside_camera_is_named(user, panel, bench):
    picture = open_device("sim://gimbal?seed=1").read().image[..., ::-1]
    device = user.station.connect(bench("maestro").address)
    device.wait_open()
    with MjpegServer(20, lambda number: picture // 2 * 2 + number % 2) as camera:
        user.station.retune(device, Tuning(camera=camera.address))
        box_the_ball(user, panel)
        user.until(lambda: "no policy yet" in panel.notice.text())
        camera.mode = "silent"
        user.until(lambda: "stopped sending pictures" in panel.notice.text())
        user.until(lambda: panel.picture.caption == "The camera is sending no pictures")


def test_a_controller_that_lost_the_target_has_the_longest_bar(user, panel):
    user.click(panel.stack.start)
    user.until(lambda: panel.picture.boxes)
    user.click_tab(panel.tabs, 2)
    offsets_deg = np.array([[[3.0, 0]] * 4])
    cut_short = offsets_deg * np.array([[1], [1], [1], [np.nan]]) / 3
    panel.controller.update(
        comparison={"nfq": Trials(cut_short, 0.05), "pid": Trials(offsets_deg, 0.05)}
    )
    user.until(lambda: panel.learning.content.result.values)
    assert panel.learning.content.result.values["Learned: cut short"] > 3
    panel.learning.content.result.grab()
