"""Training models, and running them over files."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import as_cell

if TYPE_CHECKING:
    from lobula.controllers.walkway.store.datasets import Examples


commands = typer.Typer()

ModelOption = Annotated[Path, Option("--out", metavar="ONNX")]
FoldersArgument = Annotated[
    list[Path],
    Argument(help="Each with folders images and masks, or with photos that you have labelled."),
]
WalkableOption = Annotated[
    list[str] | None,
    Option(
        metavar="CLASS", help="One in classes.txt that is walkway. Default: as in your classes."
    ),
]


def _examples(
    workspace: Workspace, folders: list[Path], walkable: list[str] | None, all_classes: bool = False
) -> "Examples":
    from lobula.controllers.walkway.store.datasets import Examples, from_folder

    with shown_progress() as report:
        parts = [from_folder(workspace, f, walkable or (), all_classes, report) for f in folders]
    return Examples.joined(parts)


def _train(
    workspace: Workspace, examples: "Examples", kind: str, out: Path, as_json: bool, **options: Any
) -> None:
    from lobula.controllers.walkway.service import training
    from lobula.controllers.walkway.store.models import CLASSIFIER_FILE, SEGMENTER_FILE

    file_kind = CLASSIFIER_FILE if kind in training.STEERING_KINDS else SEGMENTER_FILE
    with Outputs(workspace).writing(out, file_kind) as draft, shown_progress() as report:
        trained = training.train(examples, kind, report=report, **options)
        draft.write_bytes(trained.onnx)
    result = {
        "model": out,
        "held_out_score": trained.held_out.score if trained.held_out else None,
        "failed_validation": trained.failed,
        "summary": trained.summary,
    }
    finish(result, f"{trained.summary} Saved {out}.", as_json)


@commands.command()
def train(
    context: typer.Context,
    datasets: FoldersArgument,
    out: ModelOption,
    light: Annotated[bool, Option("--light", help="The model that drives at 10 Hz.")] = False,
    tiny: Annotated[bool, Option("--tiny", help="The model that needs no download.")] = False,
    all_classes: Annotated[
        bool, Option("--all-classes", help="Masks are indices into classes.txt.")
    ] = False,
    walkable: WalkableOption = None,
    steps: Annotated[
        int | None, Option(min=100, max=1_000_000, help="Default: to suit the photos.")
    ] = None,
    seed: SeedOption = 0,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a segmenter. By default it is the large one, on DINOv2."""
    if light and tiny:
        raise LobulaError("Choose either --light or --tiny.")
    place, kind = (
        workspace_for(context, workspace),
        "light" if light else "tiny" if tiny else "large",
    )
    examples = _examples(place, datasets, walkable, all_classes)
    _train(place, examples, kind, out, as_json, all_classes=all_classes, seed=seed, steps=steps)


@commands.command()
def score(
    context: typer.Context,
    model: ModelArgument,
    datasets: FoldersArgument,
    walkable: WalkableOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a segmenter or a steering classifier on labelled folders, and name the worst cases."""
    from lobula.controllers.walkway.service import scoring

    examples = _examples(workspace_for(context, workspace), datasets, walkable)
    with shown_progress() as report:
        found = scoring.score(model, examples, report)
    worst = [f"{case.name}: {case.verdict}" for case in found.worst]
    result = {"score": found.score, "summary": found.summary, "worst": worst}
    finish(result, "\n".join([found.summary, *worst]), as_json)


@commands.command()
def segment(
    context: typer.Context,
    model: ModelArgument,
    images: Annotated[Path, Argument(help="A folder, or one image.")],
    out: Annotated[Path, Option(metavar="DIR")],
    all_classes: Annotated[
        bool, Option("--all-classes", help="Write the indices of classes.txt instead.")
    ] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write STEM.png for each image: 255 on the walkway, and 0 elsewhere."""
    from lobula.controllers.walkway.service import segmenting

    place = workspace_for(context, workspace)
    with shown_progress() as report:
        count, skipped = segmenting.segment(place, model, images, out, all_classes, report)
    tell_skipped(skipped)
    result = {"masks": count, "skipped": list(skipped), "folder": out}
    finish(result, f"Masks saved in {out}: {count}.", as_json)


@commands.command()
def train_steering(
    context: typer.Context,
    folders: Annotated[
        list[Path], Argument(help="Each with folders left, right and straight, or l, r and s.")
    ],
    out: ModelOption,
    original: Annotated[bool, Option("--original", help="The PiTanq robot's network.")] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train a classifier that sorts masks as left, right or straight."""
    place, kind = workspace_for(context, workspace), "original" if original else "steering"
    _train(place, _examples(place, folders, None), kind, out, as_json)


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
