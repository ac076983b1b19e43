"""Masks from clicks and boxes, and the suggestion that they may start from."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option
from typer.core import TyperCommand

from lobula.app.commands.terminal import (
    JsonOption,
    WorkspaceOption,
    finish,
    shown_progress,
    workspace_for,
)
from lobula.controllers.outputs import Outputs
from lobula.controllers.workspace import Workspace
from lobula.drivers.errors import LobulaError

if TYPE_CHECKING:
    from lobula.controllers.walkway.method.prompts import Prompt

commands = typer.Typer()

MaskOption = Annotated[Path, Option("--out", metavar="PNG")]
ClassOption = Annotated[
    str | None, Option("--class", help="The class of the suggestion. Default: the walkable ones.")
]

_FORMS = {"--on": "X,Y", "--off": "X,Y", "--box": "X,Y,W,H"}


class _InOrder(TyperCommand):
    """Notes the order of the prompts, which the parser would put into a list for each option."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = (word.partition("=")[0] for word in args)
        ctx.meta["prompts"] = [option for option in options if option in _FORMS]
        return super().parse_args(ctx, args)


@commands.command(cls=_InOrder)
def click(
    context: typer.Context,
    image: Path,
    out: MaskOption,
    on: Annotated[list[str] | None, Option(metavar="X,Y", help="A pixel to add.")] = None,
    off: Annotated[list[str] | None, Option(metavar="X,Y", help="A pixel to remove.")] = None,
    box: Annotated[
        list[str] | None, Option(metavar="X,Y,W,H", help="A box around something to add.")
    ] = None,
    from_suggestion: Annotated[
        bool, Option("--from-suggestion", help="Start from what the photo's folder has taught.")
    ] = False,
    class_name: ClassOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make the mask that the panel would show after these clicks and boxes, in their order."""
    texts = {"--on": iter(on or []), "--off": iter(off or []), "--box": iter(box or [])}
    prompts = [_prompt(option, next(texts[option], "")) for option in context.meta["prompts"]]
    if not (on or box or from_suggestion):
        raise LobulaError("Give at least one --on X,Y or --box X,Y,W,H, or --from-suggestion.")
    place = workspace_for(context, workspace)
    _save_mask(place, image, prompts, from_suggestion, class_name, out, as_json)


@commands.command()
def suggest(
    context: typer.Context,
    image: Path,
    out: MaskOption,
    class_name: ClassOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make the mask that the panel would suggest, from the labels accepted in its folder."""
    _save_mask(workspace_for(context, workspace), image, [], True, class_name, out, as_json)


def _prompt(option: str, text: str) -> "Prompt":
    from lobula.controllers.boxes import Box
    from lobula.controllers.walkway.method.prompts import Click

    parts, form = [part.strip() for part in text.split(",")], _FORMS[option]
    if len(parts) != len(form.split(",")) or not all(part.isdecimal() for part in parts):
        raise LobulaError(f"'{text}' is no {form} in whole pixels, which {option} needs.")
    x, y, *size = map(int, parts)
    if not all(size):
        raise LobulaError(f"The box {text} is empty.")
    return Box(x, y, *size) if size else Click(x, y, option == "--on")


def _save_mask(
    workspace: Workspace,
    image: Path,
    prompts: "list[Prompt]",
    from_suggestion: bool,
    class_name: str | None,
    out: Path,
    as_json: bool,
) -> None:
    from lobula.controllers.walkway.service.clicking import find_mask
    from lobula.controllers.walkway.store.mask_files import COMPUTED_MASK, write_found

    Outputs(workspace, image).file(out, COMPUTED_MASK)
    with shown_progress() as report:
        mask, notes = find_mask(workspace, image, prompts, from_suggestion, class_name, report)
    for note in notes:
        print(note, file=sys.stderr)
    write_found(out, mask)
    finish({"mask": out, "walkway_share": mask.mean()}, f"Saved {out}.", as_json)
