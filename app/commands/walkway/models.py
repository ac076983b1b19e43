"""Training models, and running them over files."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from lobula.app.commands.terminal import (
    JsonOption,
    SeedOption,
    WorkspaceOption,
    finish,
    shown_progress,
    workspace_for,
)
from lobula.app.commands.walkway.arguments import (
    ModelArgument,
    tell_skipped,
)
from lobula.controllers.outputs import Outputs
from lobula.controllers.workspace import Workspace
from lobula.drivers.files import as_cell

if TYPE_CHECKING:
    from lobula.controllers.walkway.store.datasets import Examples


commands = typer.Typer()

ModelOption = Annotated[Path, Option("--out", metavar="ONNX")]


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
    tell_skipped(skipped)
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
        tell_skipped(skipped)
        for name, action in actions.items():  # still a path, but none that a spreadsheet would run
            write(name if as_cell(name) == name else f"./{name}", action)
    finish({"report": report, **Counter(actions.values())}, f"Saved {report}.", as_json)
