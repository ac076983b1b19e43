"""Photos and labels for the walkway tests."""

import numpy as np
import PIL.ExifTags
import PIL.Image

from lobula.controllers.networks.export import to_onnx
from lobula.controllers.walkway.store.label import Label, State
from tests.support import eventually

SIZE = (120, 160)


def path_mask(lean=0, size=SIZE):
    rows, columns = np.indices(size) / np.array(size)[:, None, None]
    return (rows > 0.35) & (abs(columns - 0.5 - lean * (1 - rows)) < 0.5 * (rows - 0.25))


def path_photo(lean=0, size=SIZE, seed=0):
    """A grey path through rough green."""
    grain = np.random.default_rng(seed).normal(0, 1, (*size, 1))
    picture = np.where(
        path_mask(lean, size)[..., None], 150 + 3 * grain, [60, 130, 40] + 20 * grain
    )
    return picture.clip(0, 255).astype(np.uint8)


def photo_folder(folder, count=4):
    folder.mkdir(parents=True)
    for number in range(count):
        PIL.Image.fromarray(path_photo(lean_of(number), seed=number)).save(folder / f"{number}.png")
    return folder


def class_dataset(folder, count, swapped=False):
    """Grass and path under a strip that is unlabelled. `swapped` numbers them the other way."""
    photo_folder(folder / "images", count)
    (folder / "masks").mkdir()
    for number in range(count):
        values = (path_mask(lean_of(number)) != swapped).astype(np.uint8) + 1
        values[:10] = 0
        PIL.Image.fromarray(values).save(folder / "masks" / f"{number}.png")
    names = "path\ngrass" if swapped else "grass\npath"
    (folder / "classes.txt").write_text(f"unlabelled\n{names}\n")
    return folder


def brightness_model(path, gain=60, **facts):
    """A segmenter that takes what is bright as walkway, or what is dark if the gain is negative."""
    path.parent.mkdir(parents=True, exist_ok=True)
    shapes = (1, 3, *SIZE), (1, 1, *SIZE)
    facts["lobula_output"] = "logits"
    path.write_bytes(to_onnx(lambda g, x: (g.mean(x, (1,)) - 0.48) * gain, *shapes, facts))
    return path


def lean_of(number):
    return (0, 0.5, -0.5)[number % 3]


def done(mask, action=""):
    return Label.of_mask(mask, State.DONE, action)


def draw_mask(editor, mask):
    """As if the user had drawn it."""
    editor._shape(mask)


def save_sideways(path, picture):
    """As a phone does: stored on its side, with a note to turn it."""
    stored = PIL.Image.fromarray(np.rot90(picture))
    (exif := PIL.Image.Exif())[0x0112] = 6
    stored.save(path, "JPEG", exif=exif, quality=95)


def opened(walkway, source):
    walkway.open(source)
    eventually(lambda: not walkway.busy)
    assert walkway.state.notice is None
    eventually(lambda: walkway.state.labeller.editor)
    return walkway.state.labeller


def stored(walkway, name):
    eventually(lambda: not walkway.state.autosaver.unsaved)
    return walkway.state.labeller.collection.label(name)


def with_exif(path, **tags):
    """Edit a JPEG's metadata as a photo manager does, and leave its coded picture alone."""
    exif, content = PIL.Image.Exif(), path.read_bytes()
    exif.update({PIL.ExifTags.Base[name]: value for name, value in tags.items()})
    segment = b"\xff\xe1" + (len(exif.tobytes()) + 2).to_bytes(2) + exif.tobytes()
    path.write_bytes(content[:2] + segment + content[2:])
