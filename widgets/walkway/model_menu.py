"""A menu of models to choose from."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu

from lobula.controllers.walkway.store.models import GREY, STARTER
from lobula.widgets.views import file_kinds
from lobula.widgets.views.controls import choose_path, plain_title

BUILT_IN = {STARTER: "The starter model, for the park", GREY: "PiTanq's grey filter"}

_MODELS_LISTED = 10


def list_models(menu: QMenu, models: Sequence[Path], use: Callable[[str | Path], object]) -> None:
    """The first few of these, those that come with Lobula, and a way to any file."""
    menu.clear()
    for path in models[:_MODELS_LISTED]:
        menu.addAction(plain_title(path.stem), partial(use, path))
    for name, text in BUILT_IN.items():
        menu.addAction(text, partial(use, name))
    choose = partial(
        choose_path, menu.parentWidget() or menu, "Use a model", use, file_kinds.MODELS
    )
    menu.addAction("An ONNX file…", choose)
