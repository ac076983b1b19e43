import csv
import subprocess
import sys

import numpy as np
import psutil
import pytest

from lobula.controllers.evolution.service.cluster import continue_on_cluster
from lobula.controllers.evolution.service.search import continue_run, continue_study, start_run
from lobula.controllers.evolution.store.curves import export_csv, quartiles
from lobula.controllers.evolution.store.run_store import RunStore
from lobula.controllers.outputs import Outputs
from lobula.drivers.errors import LobulaError
from tests.genomes import history, recipe_file


def test_a_study_is_its_seeds_run_alone(workspace):
    study = start_run(workspace, "sim://blimp", "paper", 5, 2, runs=3)
    notes = []
    continue_study(workspace, study.id + 1, report=lambda progress: notes.append(progress))
    continue_run(workspace, start_run(workspace, "sim://blimp", "paper", 7, 2).id)
    assert history(workspace, 3) == history(workspace, 4) != history(workspace, 2)
    assert (notes[-1].note, notes[-1].total) == ("Run 3 of 3. Generation 2 of 2", 6)
    with RunStore.open(workspace) as store:
        store.plan(store.run(2), 9)
        assert [run.generations_planned for run in store.runs()] == [2, 9, 9, 9]


def test_quartiles_and_the_table_take_runs_of_unequal_length(tmp_path):
    curves = {
        seed: np.array([[row + 1, seed * 10, seed, 0.5, np.nan, 1] for row in range(rows)])
        for seed, rows in ((1, 2), (2, 1), (3, 2))
    }
    assert quartiles(list(curves.values()))[..., 1].tolist() == [[15, 15], [20, 20], [25, 25]]
    export_csv(curves, path := tmp_path / "a.csv", Outputs(None))
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["generation"], row["mean_median"], row["best_seed_2"]) for row in rows] == [
        ("1", "2", "20"),
        ("2", "2", ""),
    ]
    assert (rows[0]["clean_seed_1"], rows[0]["crossed_median"]) == ("", "1")


CLUSTER = """
import sys, distributed
if __name__ == "__main__":
    on_loopback = {"host": "127.0.0.1", "dashboard_address": None}
    cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=1, **on_loopback)
    client = distributed.Client(cluster)
    print(cluster.scheduler_address, *client.run(__import__("os").getpid).values(), flush=True)
    sys.stdin.read()
    cluster.close()
"""


@pytest.mark.outside
def test_a_cluster_that_loses_a_worker_gives_the_same_results(workspace, tmp_path):
    (script := tmp_path / "cluster.py").write_text(CLUSTER)
    recipe = recipe_file(tmp_path, "population = 384", "population = 64", name="robust")
    spread, local = (start_run(workspace, "sim://khepera", recipe, 1, 32, runs=3) for _ in range(2))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, script], text=True, **pipes) as cluster:
        scheduler, *workers = cluster.stdout.readline().split()

        def kill_one_midway(progress):
            if progress.done >= 30 and len(workers) == 2:
                psutil.Process(int(workers.pop())).kill()

        continue_on_cluster(workspace, spread.id, scheduler, kill_one_midway)
    assert len(workers) == 1
    continue_study(workspace, local.id)
    for place in range(3):
        assert len(history(workspace, spread.id + place)) == 33
        assert history(workspace, spread.id + place) == history(workspace, local.id + place)


def test_without_its_extra_the_scheduler_says_so(workspace, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(LobulaError, match="`dask` extra"):
        continue_on_cluster(workspace, 1, "tcp://127.0.0.1:1")
