"""A network in an ONNX file, ready to run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnxruntime

from lobula.drivers.errors import LobulaError

VERSION = 1

_SLOWER_FUSIONS = ["SkipLayerNormFusion"]
"""On a processor, the fused operator takes several times as long as the two that it replaces."""

Array = npt.NDArray[np.float32]


class Session:
    """Any ONNX graph, which threads may share. Raises `LobulaError` for a file that will not do."""

    def __init__(self, source: Path | bytes, threads: int = 0) -> None:
        """With no `threads` given, it uses every core."""
        self.name = source.name if isinstance(source, Path) else "The model"
        if isinstance(source, Path) and not source.is_file():
            raise LobulaError(f"{source} cannot be read: there is no such file.")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(
                source, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER_FUSIONS
            )
        except Exception as error:  # its errors have no common base
            raise LobulaError(
                f"{self.name} is not an ONNX model that can be run: {_cause(error)}"
            ) from None
        self.facts: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        version = self.facts.get("lobula_version", "")
        if version.isdecimal() and int(version) > VERSION:
            raise LobulaError(f"{self.name} is from a newer Lobula. Upgrade Lobula to use it.")

    def run(self, inputs: Mapping[str, npt.NDArray[Any]]) -> list[npt.NDArray[Any]]:
        try:
            return list(self._session.run(None, inputs))
        except Exception as error:
            shapes = ", ".join(str(each.shape) for each in inputs.values())
            raise LobulaError(
                f"{self.name} fails on an input of {shapes}: {_cause(error)}"
            ) from None


class Model(Session):
    """A graph with one float input. A call gives its first output."""

    def __init__(self, source: Path | bytes, threads: int = 0) -> None:
        super().__init__(source, threads)
        inputs = self._session.get_inputs()
        if [each.type for each in inputs] != ["tensor(float)"]:
            found = ", ".join(each.type for each in inputs)
            raise LobulaError(f"{self.name} must take one float32 input, but takes: {found}.")
        self._input_name = inputs[0].name
        self.input_shape = tuple(
            size if isinstance(size, int) else None for size in inputs[0].shape
        )
        """None where the size is free."""

    def __call__(self, inputs: Array) -> Array:
        return np.asarray(self.run({self._input_name: inputs})[0], np.float32)


def _cause(error: Exception) -> str:
    return " ".join(str(error).rpartition(" : ")[2].split())[-200:]
