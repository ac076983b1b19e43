"""The `walkway` commands."""

import typer

from lobula.app.commands.walkway import clicks, datasets, following, models

commands = typer.Typer(name="walkway", help="Label photos, train on the labels, and follow a path.")
commands.add_typer(clicks.commands)
commands.add_typer(datasets.commands)
commands.add_typer(models.commands)
commands.add_typer(following.commands)
