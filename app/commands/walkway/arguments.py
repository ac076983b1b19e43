"""What several of the `walkway` commands share."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ModelArgument = Annotated[str, Argument(metavar="ONNX", help="Or starter, or grey for the filter.")]
SteeringOption = Annotated[
    Path | None, Option(metavar="ONNX", help="A steering classifier. Default: keep to the middle.")
]
PhotosArgument = Annotated[Path, Argument(help="The folder, video or recording that is labelled.")]


def tell_skipped(skipped: dict[str, str]) -> None:
    for cause in skipped.values():
        print(f"Skipped: {cause}", file=sys.stderr)
