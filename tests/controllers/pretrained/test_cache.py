"""Fetching, converting and keeping a tiny made-up model, from a folder or a server of our own."""

import hashlib
import json
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import filelock
import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import save

from lobula.app.commands import doctor, models
from lobula.app.main import run
from lobula.controllers.networks.export import GraphPort
from lobula.controllers.pretrained import cache, catalogue
from lobula.controllers.pretrained.catalogue import ModelUnavailable, Pretrained
from lobula.controllers.pretrained.detr import DetrDetector
from lobula.controllers.pretrained.dino import Dino
from lobula.controllers.pretrained.layers import Layers
from lobula.controllers.pretrained.loading import load
from lobula.controllers.pretrained.sam import Sam, VideoSam
from lobula.controllers.progress import Cancelled, unwatched

pytestmark = pytest.mark.usefixtures("offline")

MATRIX = np.random.default_rng(0).normal(size=(8, 16)).astype(np.float32)
WEIGHTS = save({"only.weight": MATRIX, "only.bias": np.ones(8, np.float32)})
SHA256 = hashlib.sha256(WEIGHTS).hexdigest()
TINY = Pretrained("tiny", "Tiny", "tests", "MIT", "made/up", "0" * 40, SHA256, len(WEIGHTS))
X = np.linspace(-1, 1, 16, dtype=np.float32)[None]


class Definition:
    def __init__(self, quantised=False):
        self.calls, self.quantised = 0, quantised

    def __call__(self, graph, weights):
        self.calls += 1
        layers = Layers(graph, weights, quantised=self.quantised)
        graph.output(
            "y", layers.linear("only", graph.input("x", GraphPort((1, 16)))), GraphPort((1, 8))
        )


def assert_works(session, tolerance=1e-5):
    np.testing.assert_allclose(session.run({"x": X})[0], X @ MATRIX.T + 1, atol=tolerance)


def kept():
    return sorted(path.name for path in (cache.folder() / "tiny").glob("*"))


def cancel(_progress):
    raise Cancelled


@pytest.fixture
def stick(tmp_path):
    (folder := tmp_path / "stick" / "any name").mkdir(parents=True)
    (folder / "another.safetensors").write_bytes(WEIGHTS[::-1])
    (folder / "model.safetensors").write_bytes(WEIGHTS)
    return folder.parent


@pytest.fixture
def hub(offline, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(server.status)
            self.send_header("Content-Length", str(server.length or len(server.body)))
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.status, server.body, server.length = [], 200, WEIGHTS, None
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        (thread := threading.Thread(target=server.serve_forever, args=[0.005])).start()
        yield server
        server.shutdown()
        thread.join()


def test_a_model_is_downloaded_once_with_its_size_and_progress(hub):
    seen = []
    for _ in range(2):
        assert cache.fetch(TINY, seen.append).read_bytes() == WEIGHTS
    assert hub.asked == [f"/made/up/resolve/{TINY.revision}/model.safetensors"]
    assert (seen[0].done, seen[-1].done, seen[-1].total) == (0, len(WEIGHTS), len(WEIGHTS))
    assert seen[0].note == "Downloading Tiny (0 MB)"
    assert catalogue.SAM.size == "156 MB"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"status": 503}, "answers 503"),
        ({"body": WEIGHTS[::-1]}, "not the file"),
        ({"body": WEIGHTS * 2}, "not the file"),
        ({"body": WEIGHTS[:50], "length": len(WEIGHTS)}, "cannot be downloaded"),
    ],
    ids=["refused", "changed", "longer", "cut"],
)
def test_a_bad_download_is_tried_once_and_leaves_nothing(hub, fault, cause):
    vars(hub).update(fault)
    with pytest.raises(ModelUnavailable, match=cause):
        cache.fetch(TINY)
    assert len(hub.asked) == 1
    assert kept() == []


def test_a_cancelled_download_leaves_nothing(hub):
    with pytest.raises(Cancelled):
        cache.fetch(TINY, lambda now: cancel(now) if now.done else None)
    assert kept() == []
    assert cache.fetch(TINY).read_bytes() == WEIGHTS


@pytest.mark.parametrize("wrapper", [Dino, Sam, VideoSam, DetrDetector])
def test_offline_every_model_says_what_is_lacking(wrapper):
    with pytest.raises(ModelUnavailable, match=r"cannot be downloaded.*lobula models fetch"):
        wrapper()


def test_what_release_0_2_left_in_the_hubs_cache_is_used_offline(tmp_path):
    (snapshot := tmp_path / "hub/models--made--up/snapshots" / TINY.revision).mkdir(parents=True)
    assert not cache.is_fetched(TINY)
    (snapshot / "model.safetensors").write_bytes(WEIGHTS)
    assert cache.is_fetched(TINY)
    assert_works(load(TINY, "whole", Definition(), 1, unwatched))


def test_a_folder_that_cannot_be_made_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv(cache.ENVIRONMENT_VARIABLE, str(tmp_path / "file" / "models"))
    with pytest.raises(ModelUnavailable, match="Set LOBULA_MODELS"):
        cache.fetch(TINY)


def test_jobs_that_ask_at_once_share_one_copy_until_they_let_go(hub):
    define = Definition()
    with ThreadPoolExecutor(3) as pool:
        sessions = list(pool.map(lambda _: load(TINY, "whole", define, 1, unwatched), range(3)))
    assert sessions[0] is sessions[1] is sessions[2]
    copy = weakref.ref(sessions[0])
    del sessions
    assert copy() is None
    assert_works(load(TINY, "whole", define, 1, unwatched))
    assert (len(hub.asked), define.calls) == (1, 1)


def test_waiting_for_another_program_spares_its_draft_and_can_be_cancelled(stick):
    cache.fetch(TINY, source=stick)
    with filelock.FileLock(cache.folder() / "tiny.lock"):
        (draft := cache.folder() / "tiny" / ".draft.onnx").touch()
        with pytest.raises(Cancelled):
            cache.fetch(TINY, cancel)
        assert draft.exists()
    cache.fetch(TINY)  # as after that program was killed
    assert not draft.exists()


def test_damaged_files_are_made_again(hub):
    load(TINY, "whole", Definition(), 1, unwatched)
    for name in (before := kept()):
        path = cache.folder() / "tiny" / name
        path.write_bytes(path.read_bytes().replace(MATRIX[0, 0].tobytes(), bytes(4)))
    assert_works(load(TINY, "whole", Definition(), 1, unwatched))
    assert (kept(), len(hub.asked)) == (before, 2)


def test_a_new_version_replaces_its_graphs_with_no_download(stick, monkeypatch):
    cache.fetch(TINY, source=stick)
    load(TINY, "whole", define := Definition(), 1, unwatched)
    monkeypatch.setattr(cache, "GRAPH_VERSION", cache.GRAPH_VERSION + 1)
    assert_works(load(TINY, "whole", define, 1, unwatched))
    assert (define.calls, len(kept())) == (2, 2)


def test_a_quantised_layer_is_close_to_the_exact_one(stick):
    cache.fetch(TINY, source=stick)
    assert_works(load(TINY, "whole", Definition(quantised=True), 1, unwatched), tolerance=0.08)


def test_the_commands_carry_a_model_to_a_computer_that_is_offline(
    stick, tmp_path, monkeypatch, capsys
):
    for module in (catalogue, models, doctor):
        monkeypatch.setattr(module, "MODELS", (TINY,))

    def state():
        capsys.readouterr()
        assert run(["models", "--json"]) == 0
        (row,) = json.loads(capsys.readouterr().out)
        return row["fetched"], row["bytes_on_disk"], next(doctor._models()).state

    carried = tmp_path / "carried"
    assert run(["models", "fetch"]) == 1
    assert "Tiny cannot be downloaded" in capsys.readouterr().err
    assert run(["models", "fetch", "huge"]) == 1
    assert "Choose from: tiny." in capsys.readouterr().err
    assert run(["models", "fetch", "--from", str(stick)]) == 0
    assert run(["models", "export", str(carried)]) == 0
    assert run(["models", "remove", "tiny"]) == 0
    assert state() == (False, 0, "absent")
    assert run(["models", "fetch", "made/up", "--from", str(carried)]) == 0
    assert state() == (True, len(WEIGHTS), "ok")

    cache.remove(TINY)
    (carried / "tiny" / "model.safetensors").write_bytes(WEIGHTS[::-1])
    assert run(["models", "fetch", "--from", str(carried)]) == 1
    assert "holds no whole copy of Tiny" in capsys.readouterr().err
