"""All that the window and the command line know of a job."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import typer

Tabs = tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    """An arrangement of panels, by their titles, with its button on the toolbar."""

    name: str
    icon: str
    tip: str
    columns: dict[tuple[Tabs, ...], int]
    """Left to right: each column's cells from the top, and its share of the width in percent."""
    heights: dict[str, int] = field(default_factory=dict)
    """The share of its column, in percent, for the first tab of each cell."""
    drives: bool = False
    """Whether the driving keys work all over it."""
    revision: int = 1
    """Raise it to set aside what users have saved of it, as when it gains a main panel."""

    @property
    def main_title(self) -> str:
        """Of the panel at the top of the widest column."""
        return max(self.columns, key=self.columns.__getitem__)[0][0]

    @property
    def titles(self) -> list[str]:
        return [title for cells in self.columns for tabs in cells for title in tabs]


class Opening(NamedTuple):
    """An entry of the File menu."""

    text: str
    kinds: str | None
    """The filter of the file dialog, or None for a folder."""
    open: Callable[[Any, Path], object]
    """It is given the job's controller and the chosen path."""
    panel: str = ""
    """The one that shows it, if that is not the layout's main panel."""


@dataclass(frozen=True)
class JobDeclaration:
    """A job's parts. Classes are named as `module:Class`, so that each loads when first needed."""

    controller: str
    """It is made from the station."""
    panels: dict[str, str]
    """By title. Each is made from the controller."""
    layout: Layout
    summary: str = ""
    """For the start page, like `picture`."""
    picture: Path | None = None
    manual_page: str = ""
    openings: tuple[Opening, ...] = ()
    commands: tuple[typer.Typer, ...] = ()
    """One that has a name is a group of commands."""
    keys: dict[str, dict[str, str]] = field(default_factory=dict)
    """For the list under Help: where they apply, then each key and what it does."""
    starts_with_window: bool = False
    takes_recordings_in: str = ""
    """The title of the panel that shows a recording which is handed over from the browser."""
    takes_targets_in: str = ""
    """The title of the panel that shows a `Target` which another job hands over."""
