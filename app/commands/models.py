"""`models`: the pretrained models that are on this computer."""

from pathlib import Path
from typing import Annotated

import typer

from lobula.app.commands.terminal import JsonOption, finish, shown_progress
from lobula.controllers.pretrained import cache
from lobula.controllers.pretrained.catalogue import MODELS, ModelUnavailable, Pretrained, named
from lobula.drivers.errors import LobulaError

commands = typer.Typer(name="models")

_NAMES_HELP = f"Any of: {', '.join(model.name for model in MODELS)}."
NamesArgument = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME]...", help=f"{_NAMES_HELP} Default: all.")
]


def _chosen(names: list[str] | None) -> list[Pretrained]:
    return [named(name) for name in names] if names else list(MODELS)


def _show(as_json: bool) -> None:
    rows, lines = [], []
    for model in MODELS:
        fetched = cache.is_fetched(model)
        rows.append(
            {**model._asdict(), "fetched": fetched, "bytes_on_disk": cache.bytes_on_disk(model)}
        )
        state = "here" if fetched else "absent"
        about = f"{model.title} {model.purpose}."
        lines.append(f"{model.name:5} {state:7} {model.size:>7}  {model.licence}  {about}")
    used_mb = sum(map(cache.bytes_on_disk, MODELS)) / 1e6
    lines.append(f"They take {used_mb:.0f} MB in {cache.folder()}.")
    finish(rows, "\n".join(lines), as_json)


@commands.callback(invoke_without_command=True)
def models(context: typer.Context, as_json: JsonOption = False) -> None:
    """List, fetch and remove the pretrained models."""
    if context.invoked_subcommand is None:
        _show(as_json)


@commands.command("list")
def list_models(as_json: JsonOption = False) -> None:
    """Show each model, its size and licence, and whether it is on this computer."""
    _show(as_json)


@commands.command()
def fetch(
    names: NamesArgument = None,
    source: Annotated[
        Path | None,
        typer.Option(
            "--from",
            metavar="FOLDER",
            exists=True,
            file_okay=False,
            help="Take them from this folder, and download nothing.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Download models now. One that is here is checked, and replaced if it is damaged."""
    problems = []
    with shown_progress() as report:
        for model in _chosen(names):
            try:
                cache.fetch(model, report, source)
            except ModelUnavailable as error:
                problems.append(str(error))
    _show(as_json)
    if problems:
        raise LobulaError(" ".join(dict.fromkeys(problems)))


@commands.command()
def export(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", file_okay=False)],
    names: NamesArgument = None,
    as_json: JsonOption = False,
) -> None:
    """Copy models into a folder, to carry to a computer that is offline."""
    with shown_progress() as report:
        copies = [cache.export(model, folder, report) for model in _chosen(names)]
    finish(copies, "On the other computer, run `lobula models fetch --from FOLDER`.", as_json)


@commands.command()
def remove(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help=_NAMES_HELP)],
    as_json: JsonOption = False,
) -> None:
    """Delete Lobula's copy of models. A job that needs one fetches it again."""
    for model in _chosen(names):
        cache.remove(model)
    _show(as_json)
