from PySide6.QtCore import Qt

from lobula.controllers.walkway.method.masks import overlap
from lobula.controllers.walkway.store.label import Label, State
from tests.moving_squares import scene
from tests.support import write_video

Key = Qt.Key


def test_choose_a_rate_carry_check_and_accept(offline, user, tmp_path):
    user.enter("Label")
    panel = user.panel("Walkway")
    controller, bar, canvas = panel.controller, panel.labelling.video, panel.labelling.canvas

    def settle():
        user.until(lambda: not controller.busy and bar.rate.isEnabled() and bar.rate.count())
        user.until(lambda: canvas.editor is controller.state.labeller.editor is not None)
        return controller.state.labeller

    def press(key, *modifier):
        user.bot.keyClick(canvas, key, *modifier)
        return settle()

    controller.open(write_video(tmp_path / "walk.mp4", [scene(n)[0] for n in range(4)], 4))
    assert (len(settle().names), bar.rate.currentText()) == (2, "2")
    press(Key.Key_V)
    user.until(lambda: "Label it first" in panel.notice.text())

    press(Key.Key_D)
    user.bot.keyClick(bar.rate, Key.Key_Down)
    user.until(lambda: controller.state.frame_rates.chosen_hz == 4)
    labeller = settle()
    assert (len(labeller.names), labeller.index, bar.rate.currentText()) == (4, 2, "all")

    photos = [labeller.collection.photo(name) for name in labeller.names]
    labeller.swap(photos[2], None, Label.of_mask(scene(2)[1] == 1, State.DONE))
    labeller.swap(photos[3], None, Label.of_mask(scene(0)[1] == 1, State.UNSURE))
    user.until(bar.back.isEnabled)
    press(Key.Key_V, Qt.KeyboardModifier.ShiftModifier)
    user.until(lambda: bar.tally.text() == "2 sure, 1 unsure, 0 lost")
    user.until(lambda: "optical flow alone" in panel.notice.text())
    assert overlap(labeller.label_of(photos[0]).objects > 0, scene(0)[1] == 1) > 0.75

    assert press(Key.Key_K).index == 3
    user.until(bar.drafts.isEnabled)
    user.pick(bar.drafts, "Accept the sure ones")
    user.until(lambda: bar.tally.text() == "0 sure, 1 unsure, 0 lost")
    assert [labeller.state(name) for name in labeller.names[:3]] == [State.DONE] * 3
