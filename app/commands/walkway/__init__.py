"""The `walkway` commands."""

import typer

from lobula.app.commands.walkway import (
    classes,
    clicks,
    datasets,
    following,
    models,
    prelabelling,
    video,
)

commands = typer.Typer(name="walkway", help="Label photos, train on the labels, and follow a path.")
commands.add_typer(clicks.commands)
commands.add_typer(prelabelling.commands)
commands.add_typer(video.commands)
commands.add_typer(datasets.commands)
commands.add_typer(models.commands)
commands.add_typer(following.commands)
commands.add_typer(classes.commands)
