"""From a model's name to a graph that runs, with one loaded copy for all who use it."""

import threading
from collections.abc import Callable
from pathlib import Path
from weakref import WeakValueDictionary

from safetensors.numpy import load_file

from lobula.controllers.networks.export import Graph
from lobula.controllers.networks.model import Session
from lobula.controllers.networks.ops import Weights
from lobula.controllers.pretrained import cache
from lobula.controllers.pretrained.catalogue import Pretrained
from lobula.controllers.progress import Report, unwatched

_loaded: WeakValueDictionary[tuple[Path, Pretrained, str, int], Session] = WeakValueDictionary()
_loading = threading.Lock()


def weights_of(model: Pretrained, report: Report = unwatched) -> Weights:
    """For a job that builds the model into a graph of its own. Raises `ModelUnavailable`."""
    return load_file(cache.fetch(model, report))


def load(
    model: Pretrained,
    part: str,
    define: Callable[[Graph, Weights], None],
    threads: int,
    report: Report,
) -> Session:
    """Blocks while it fetches and converts, if it must. Raises `ModelUnavailable`.

    `part` names what `define` builds. The copy is freed when its last user lets go of it.
    """

    def convert(weights: Path) -> bytes:
        graph = Graph()
        define(graph, load_file(weights))
        return graph.as_onnx({"source": model.repository, "licence": model.licence})

    key = (cache.folder(), model, part, threads)
    if session := _loaded.get(key):
        return session
    path = cache.graph(model, part, convert, report)
    with _loading:
        session = _loaded.get(key) or Session(path, threads)
        session.name = model.title
        _loaded[key] = session
    return session
