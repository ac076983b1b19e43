import numpy as np
import PIL.Image

from tests.data_sets import BIN, ROAD, DataSet, area, photo, yolo_line


def test_an_export_is_opened_imported_whole_and_written_again(offline, user, workspace, tmp_path):
    data = DataSet(tmp_path / "set", workspace)
    data.put({"data.yaml": "names: [walkway, bin]", "valid/labels/2.txt": "0 0.1"})
    for number, split in enumerate(("train", "valid")):
        data.put({f"{split}/images/1.jpg": photo(number)})
        data.put({f"{split}/labels/1.txt": yolo_line(0, ROAD) + yolo_line(1, BIN)})
    user.enter("Label")
    panel = user.panel("Walkway")
    user.pick(panel.files.open, "A folder")
    user.answer_dialog(data.root)
    user.until(panel.files.import_button.isEnabled)
    user.pick(panel.files.import_button, "The labels that came")
    user.until(panel.files.take_all.isVisible)
    user.click(panel.files.take_all)
    labeller = panel.controller.state.labeller
    user.until(lambda: "imported: 2" in panel.notice.text() and len(labeller.states) == 2)
    assert "2.txt, line 1" in panel.notice.text()
    assert set(labeller.states) == {"train/images/1.jpg", "valid/images/1.jpg"}

    def exported(name):
        (out := tmp_path / name).mkdir()
        user.pick(panel.files.export, "PNG")
        user.answer_dialog(out)
        user.until(lambda: list(out.glob("*/val.txt")) and not panel.controller.busy)
        return np.asarray(PIL.Image.open(next(out.glob("*/masks/*"))))

    assert np.array_equal(exported("all"), area(ROAD) + 2 * area(BIN))
    user.pick(panel.files.export, "Only the walkable")
    assert np.array_equal(exported("one"), 255 * area(ROAD))
