"""Masks from clicks."""

import sys
from pathlib import Path
from typing import Annotated, Any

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
from lobula.drivers.errors import LobulaError

commands = typer.Typer()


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
    from lobula.controllers.walkway.method.prompts import Click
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
