"""The `walkway` commands."""

import sys
from collections import Counter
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
from lobula.controllers.outputs import Outputs
from lobula.controllers.workspace import Workspace
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import as_cell

if TYPE_CHECKING:
    from lobula.controllers.walkway.store.datasets import Examples


commands = typer.Typer(
    name="walkway", help="Label walkway masks, train on them, and follow the path."
)

ModelArgument = Annotated[str, Argument(metavar="ONNX", help="Or starter, or grey for the filter.")]
ModelOption = Annotated[Path, Option("--out", metavar="ONNX")]
SteeringOption = Annotated[
    Path | None, Option(metavar="ONNX", help="A steering classifier. Default: keep to the middle.")
]
PhotosArgument = Annotated[Path, Argument(help="The folder, video or recording that is labelled.")]


def _train(
    workspace: Workspace, examples: "Examples", kind: str, out: Path, as_json: bool, **options: int
) -> None:
    from lobula.controllers.walkway.service import training
    from lobula.controllers.walkway.store.models import CLASSIFIER_FILE, SEGMENTER_FILE

    file_kind = CLASSIFIER_FILE if kind in training.STEERING_KINDS else SEGMENTER_FILE
    with Outputs(workspace).writing(out, file_kind) as draft, shown_progress() as report:
        trained = training.train(examples, kind, report=report, **options)
        draft.write_bytes(trained.onnx)
    result = {"model": out, "held_out_score": trained.score, "summary": trained.summary}
    finish(result, f"{trained.summary} Saved {out}.", as_json)


def _tell_skipped(skipped: dict[str, str]) -> None:
    for cause in skipped.values():
        print(f"Skipped: {cause}", file=sys.stderr)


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
    from lobula.controllers.walkway.method.clicks import Click
    from lobula.controllers.walkway.service.clicking import click_mask
    from lobula.controllers.walkway.store.mask_files import COMPUTED_MASK, write_found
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
    with shown_progress() as report:
        mask, excuse = click_mask(photo, clicks, report)
    if excuse:
        print(excuse, file=sys.stderr)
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
    from lobula.controllers.walkway.store.datasets import from_dataset

    examples, kind = from_dataset(dataset), "light" if light else "large"
    _train(workspace_for(context, workspace), examples, kind, out, as_json, seed=seed, steps=steps)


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
    from lobula.controllers.walkway.service import segmenting

    place = workspace_for(context, workspace)
    with shown_progress() as report:
        count, skipped = segmenting.segment(place, model, images, out, report)
    _tell_skipped(skipped)
    result = {"masks": count, "skipped": list(skipped), "folder": out}
    finish(result, f"Masks saved in {out}: {count}.", as_json)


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
    from lobula.controllers.walkway.store.datasets import from_sorted_folders

    examples, kind = from_sorted_folders(folder), "original" if original else "steering"
    _train(workspace_for(context, workspace), examples, kind, out, as_json)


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
    from lobula.controllers.walkway.service.segmenting import sort_masks
    from lobula.controllers.walkway.store.models import open_classifier

    classifier = open_classifier(model)
    outputs = Outputs(workspace_for(context, workspace), model, masks)
    with outputs.writing_csv(report, "file,action") as write:
        with shown_progress() as progress:
            actions, skipped = sort_masks(classifier, masks, progress)
        _tell_skipped(skipped)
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
    from lobula.controllers.walkway.job import WalkwayFollower

    job = WalkwayFollower(model, steering)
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
    from lobula.controllers.walkway.service.park import run_trials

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
    from lobula.controllers.walkway.service.park import render_dataset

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
    from lobula.controllers.walkway.service.importing import import_labels
    from lobula.controllers.walkway.store.collection import open_collection
    from lobula.controllers.walkway.store.formats.reading import read_annotations

    with shown_progress() as report:
        collection = open_collection(workspace_for(context, workspace), photos, report)
        annotations = read_annotations(labels, report)
        result = import_labels(collection, annotations, wanted, collection.adopt, report)
    finish(asdict(result), str(result), as_json)


@commands.command()
def export(
    context: typer.Context,
    photos: PhotosArgument,
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    kind: Annotated[
        str, Option("--format", help="png, labelme, coco, coco-rle, yolo, steering.")
    ] = "png",
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the accepted labels, with copies of their photos. As png it is a data set."""
    from lobula.controllers.walkway.service.exporting import export_labels
    from lobula.controllers.walkway.store.collection import open_collection

    place = workspace_for(context, workspace)
    Outputs(place).new_folder(out)
    with shown_progress() as report:
        count = export_labels(open_collection(place, photos, report), kind.lower(), out, report)
    finish({"labels": count, "folder": out}, f"Labels saved in {out}: {count}.", as_json)
