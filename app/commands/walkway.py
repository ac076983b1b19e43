"""The `walkway` commands."""

import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from lobula.app.commands.terminal import (
    DeviceArgument,
    JsonOption,
    RecordOption,
    SeedOption,
    WorkspaceOption,
    finish,
    shown_progress,
    workspace_for,
)
from lobula.controllers.outputs import OutputKind, Outputs, model
from lobula.controllers.progress import Progress, Report
from lobula.controllers.walkway.formats import EXPORT_KINDS
from lobula.drivers.errors import LobulaError, UnreadableImage
from lobula.drivers.files import as_cell

if TYPE_CHECKING:
    from lobula.controllers.walkway.outcome import Trained

commands = typer.Typer(
    name="walkway", help="Label walkway masks, train on them, and follow the path."
)

ModelArgument = Annotated[str, Argument(metavar="ONNX", help="Or starter, or grey for the filter.")]
ModelOption = Annotated[Path, Option("--out", metavar="ONNX")]
SteeringOption = Annotated[
    Path | None, Option(metavar="ONNX", help="A steering classifier. Default: keep to the middle.")
]
PhotosArgument = Annotated[Path, Argument(help="The folder, video or recording that is labelled.")]

_SEGMENTER = model("segmenter", lambda facts: "lobula_output" in facts)
# The original CNN has no metadata but the version.
_CLASSIFIER = model("steering classifier", lambda facts: "lobula_input" in facts or len(facts) == 1)


def _pictures(source: Path) -> list[Path]:
    from lobula.drivers.cameras.photos import photos_in

    if not source.exists():
        raise LobulaError(f"{source}: no such file or folder.")
    if not (paths := photos_in(source) if source.is_dir() else [source]):
        raise LobulaError(f"{source} holds no images.")
    return paths


def _each_readable(paths: list[Path], work: Callable[[Path], object]) -> list[str]:
    """Returns the names of those that were skipped."""
    skipped: list[str] = []
    with shown_progress() as report:
        for place, path in enumerate(paths):
            report(Progress(place, len(paths), f"File {place + 1} of {len(paths)}"))
            try:
                work(path)
            except UnreadableImage as error:
                if len(skipped) == len(paths) - 1:
                    raise
                print(f"Skipped: {error}", file=sys.stderr)
                skipped.append(path.name)
    return skipped


def _train(
    outputs: Outputs,
    out: Path,
    kind: OutputKind,
    as_json: bool,
    train: Callable[[Report], "Trained"],
) -> None:
    with outputs.writing(out, kind) as draft, shown_progress() as report:
        draft.write_bytes((trained := train(report)).onnx)
    result = {"model": out, "held_out_score": trained.score, "summary": trained.summary}
    finish(result, f"{trained.summary} Saved {out}.", as_json)


class _InOrder(TyperCommand):
    """Notes the order of --on and --off, which the parser would put into two lists."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = (word.partition("=")[0] for word in args)
        ctx.meta["clicks"] = [option == "--on" for option in options if option in ("--on", "--off")]
        return super().parse_args(ctx, args)


@commands.command(cls=_InOrder)
def click(
    context: typer.Context,
    image: Path,
    out: Annotated[Path, Option(metavar="PNG")],
    on: Annotated[list[str] | None, Option(metavar="X,Y", help="A pixel of walkway.")] = None,
    off: Annotated[list[str] | None, Option(metavar="X,Y", help="A pixel that is not.")] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make the mask that the panel would show after these clicks, in their order."""
    import numpy as np

    from lobula.controllers.walkway.backbone import Backbone
    from lobula.controllers.walkway.clicks import Click, Clicker
    from lobula.controllers.walkway.feature_source import WITHOUT_DINO, quick_features
    from lobula.controllers.walkway.features import PHOTO_SIZE
    from lobula.controllers.walkway.masks import COMPUTED_MASK, in_colour, write_found
    from lobula.drivers.cameras.photos import read_photo

    Outputs(workspace_for(context, workspace), image).file(out, COMPUTED_MASK)
    photo, clicks = read_photo(image), []
    height, width = photo.shape[:2]
    texts = {True: iter(on or []), False: iter(off or [])}
    for is_on in context.meta["clicks"]:
        text = next(texts[is_on], "")
        x, _, y = (part.strip() for part in text.partition(","))
        if not (x.isdecimal() and y.isdecimal() and int(x) < width and int(y) < height):
            raise LobulaError(f"'{text}' is no X,Y within the photo's {width} × {height} pixels.")
        clicks.append(Click(int(x), int(y), is_on))
    if not on:
        raise LobulaError("Give at least one --on X,Y.")
    small = in_colour(photo, *PHOTO_SIZE)
    try:
        with shown_progress() as report:
            features = Backbone(report).features(small)
    except LobulaError as error:
        print(error, WITHOUT_DINO, file=sys.stderr)
        features = quick_features(small)
    mask = Clicker(photo, features).mask(np.zeros((height, width), bool), clicks)
    write_found(out, mask)
    finish({"mask": out, "walkway_share": mask.mean()}, f"Saved {out}.", as_json)


@commands.command()
def train(
    context: typer.Context,
    dataset: Annotated[Path, Argument(help="With folders images and masks, matched by stem.")],
    out: ModelOption,
    light: Annotated[
        bool, Option("--light", help="The small model that can drive at 10 Hz.")
    ] = False,
    steps: Annotated[int, Option(min=100, max=1_000_000, help="For --light.")] = 1500,
    seed: SeedOption = 0,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a segmenter. By default it is the large one, on DINOv2."""
    from lobula.controllers.walkway.examples import from_dataset

    examples = from_dataset(dataset)
    from lobula.controllers.walkway.segmenter_training import train_large, train_light

    method = train_light if light else train_large
    outputs = Outputs(workspace_for(context, workspace))
    _train(outputs, out, _SEGMENTER, as_json, lambda report: method(examples, seed, steps, report))


@commands.command()
def segment(
    context: typer.Context,
    model: ModelArgument,
    images: Annotated[Path, Argument(help="A folder, or one image.")],
    out: Annotated[Path, Option(metavar="DIR")],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write STEM.png for each image: 255 on the walkway, and 0 elsewhere."""
    from lobula.controllers.walkway.masks import COMPUTED_MASK, write_found
    from lobula.controllers.walkway.segmenter import open_segmenter
    from lobula.drivers.cameras.photos import read_photo

    paths = _pictures(images)
    if images.is_dir() and out.is_dir() and images.samefile(out):  # beside their photos
        paths = [path for path in paths if not COMPUTED_MASK.matches(path)] or paths
    stems = Counter(path.stem.casefold() for path in paths)
    names = {
        path: f"{path.stem if stems[path.stem.casefold()] == 1 else path.name}.png"
        for path in paths
    }
    outputs = Outputs(workspace_for(context, workspace), Path(model), *paths)
    outputs.folder(out, COMPUTED_MASK, names.values())
    segmenter = open_segmenter(model)

    def write(path: Path) -> None:
        write_found(out / names[path], segmenter.mask(read_photo(path)))

    count = len(paths) - len(skipped := _each_readable(paths, write))
    finish(
        {"masks": count, "skipped": skipped, "folder": out},
        f"Masks saved in {out}: {count}.",
        as_json,
    )


@commands.command()
def train_steering(
    context: typer.Context,
    folder: Annotated[Path, Argument(help="With folders left, right and straight, or l, r and s.")],
    out: ModelOption,
    original: Annotated[bool, Option("--original", help="The original CNN.")] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a classifier that sorts masks as left, right or straight."""
    from lobula.controllers.walkway import steering_training
    from lobula.controllers.walkway.examples import from_sorted_folders

    examples = from_sorted_folders(folder)
    outputs = Outputs(workspace_for(context, workspace))
    _train(
        outputs,
        out,
        _CLASSIFIER,
        as_json,
        lambda report: steering_training.train_steering(examples, original, report),
    )


@commands.command()
def steer(
    context: typer.Context,
    model: Annotated[Path, Argument(metavar="ONNX")],
    masks: Annotated[Path, Argument(help="A folder, or one mask.")],
    report: Annotated[Path, Option(metavar="CSV", help="For file,action.")],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Sort masks with a steering classifier."""
    from lobula.controllers.walkway.masks import read_mask
    from lobula.controllers.walkway.segmenter import square
    from lobula.controllers.walkway.steering import Classifier

    classifier, actions = Classifier(model), {}
    outputs = Outputs(workspace_for(context, workspace), model, masks)
    with outputs.writing_csv(report, "file,action") as write:
        _each_readable(
            _pictures(masks),
            lambda path: actions.update({path.name: classifier.action(square(read_mask(path)))}),
        )
        for name, action in actions.items():  # still a path, but none that a spreadsheet would run
            write(name if as_cell(name) == name else f"./{name}", action)
    finish({"report": report, **Counter(actions.values())}, f"Saved {report}.", as_json)


@commands.command()
def follow(
    context: typer.Context,
    model: ModelArgument,
    uri: DeviceArgument,
    steering: SteeringOption = None,
    seconds: Annotated[float, Option(help="For how long.")] = 60,
    record: RecordOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Follow the walkway. The robot stands still while it sees none."""
    from lobula.app.commands import live
    from lobula.controllers.walkway.follow import Follower

    job = Follower(model, steering)
    name = live.steer(workspace_for(context, workspace), uri, job, seconds, record)
    last = job.decision.action if job.decision else "none"
    result = {"device": name, "seconds": seconds, "last_decision": last}
    finish(result, f"Followed for {seconds:g} s. The last decision: {last}.", as_json)


@commands.command()
def trials(
    model: ModelArgument,
    steering: SteeringOption = None,
    count: Annotated[int, Option("--trials", min=1, max=10_000)] = 20,
    seed: SeedOption = 0,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Follow new 100 m paths in the simulated park."""
    from lobula.controllers.walkway.park_trials import run_trials

    with shown_progress() as report:
        result = run_trials(model, steering, count, seed, report)
    text = f"Completed {result.completed_share:.0%} of {count} paths"
    text += f", and {result.mean_distance_m:.0f} m on average."
    finish(asdict(result), text, as_json)


@commands.command()
def render(
    context: typer.Context,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    frames: Annotated[int, Option(min=1, max=100_000)] = 100,
    labelled: Annotated[
        int | None, Option(min=0, help="How many get a mask. Default: all.")
    ] = None,
    seed: SeedOption = 0,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a data set of the simulated park, with its true masks."""
    from lobula.controllers.walkway.park_trials import render_dataset

    Outputs(workspace_for(context, workspace)).new_folder(out)
    with shown_progress() as report:
        render_dataset(out, frames, frames if labelled is None else labelled, seed, report)
    finish({"folder": out}, f"Saved {out}.", as_json)


@commands.command("import")
def import_(
    context: typer.Context,
    photos: PhotosArgument,
    labels: Annotated[
        Path, Argument(help="PNG masks, labelme, COCO or YOLO-seg: a file or folder.")
    ],
    wanted: Annotated[str | None, Option("--class", help="The class that is walkway.")] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take another tool's labels into the workspace. It never replaces your own."""
    from lobula.controllers.walkway.collection import Collection
    from lobula.controllers.walkway.formats.importing import chosen_class, import_labels
    from lobula.controllers.walkway.formats.reading import read_annotations
    from lobula.controllers.walkway.label import Label, gives_way
    from lobula.controllers.walkway.sources import folder_of

    def adopt(name: str, label: Label) -> bool:
        if is_free := gives_way(collection.label(name)):
            collection.save(name, label)
        return is_free

    place = workspace_for(context, workspace)
    with shown_progress() as report:
        collection = Collection(place, folder_of(place, photos, report))
        annotations = read_annotations(labels, report)
        result = import_labels(
            collection, annotations, chosen_class(annotations, wanted), adopt, report
        )
    finish(asdict(result), str(result), as_json)


@commands.command()
def export(
    context: typer.Context,
    photos: PhotosArgument,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    kind: Annotated[str, Option("--format", help=f"{', '.join(EXPORT_KINDS)}.")] = "png",
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the accepted labels, with copies of their photos. As png it is a data set."""
    from lobula.controllers.walkway.collection import Collection
    from lobula.controllers.walkway.formats.exporting import export_labels
    from lobula.controllers.walkway.sources import folder_of

    place = workspace_for(context, workspace)
    Outputs(place).new_folder(out)
    with shown_progress() as report:
        count = export_labels(
            Collection(place, folder_of(place, photos, report)), kind.lower(), out, report
        )
    finish({"labels": count, "folder": out}, f"Labels saved in {out}: {count}.", as_json)
