"""A study on an existing Dask cluster, with the same results as on one computer."""

import time
from typing import Any

from lobula.controllers.evolution.method.generations import hold_finals, next_generation
from lobula.controllers.evolution.method.runs import Generation, Run
from lobula.controllers.evolution.service.search import finalists_of
from lobula.controllers.evolution.service.trial_runner import SimulatedJudge
from lobula.controllers.evolution.store.run_store import RunStore
from lobula.controllers.progress import Progress, Report, unwatched
from lobula.controllers.workspace import Workspace
from lobula.drivers.errors import LobulaError

_GENERATIONS_AT_ONCE = 5  # the most that a dead worker costs
_CONNECT_TIMEOUT_S = 10
_POLL_S = 0.01


def _advance(run: Run, known: list[Generation]) -> list[Generation]:
    """On a worker. It depends on its arguments alone, so Dask may run it again anywhere."""
    with SimulatedJudge(run, threads=1) as judge:
        if not (left := run.generations_planned - run.generations_done):
            return [hold_finals(run, known, judge, lambda _: None)]
        last, bred = known[0] if known else None, []
        for _ in range(min(left, _GENERATIONS_AT_ONCE)):
            bred.append(last := next_generation(run, last, judge, lambda _: None))
        return bred


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise LobulaError("--scheduler needs Lobula's `dask` extra.") from error
    try:
        return Client(scheduler, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LobulaError(
            f"The Dask scheduler at {scheduler} cannot be reached: {error}"
        ) from error


def continue_on_cluster(
    workspace: Workspace, run_id: int, scheduler: str, report: Report = unwatched
) -> None:
    """Generations are stored here as they come back, so the workers need no shared disk."""
    with _connect(scheduler) as client, RunStore.open(workspace) as store:
        runs = {run.id: run for run in store.study(run_id)}
        pending: dict[Any, int] = {}
        while unfinished := [run for run in runs.values() if not run.finished]:
            for run in (run for run in unfinished if run.id not in pending.values()):
                last = store.generation(run, run.generations_done)
                at_the_end = run.generations_done >= run.generations_planned
                known = finalists_of(store, run) if at_the_end else [last] if last else []
                pending[client.submit(_advance, run, known, pure=False)] = run.id
            done = sum(run.generations_done for run in runs.values())
            total = sum(run.generations_planned for run in runs.values())
            report(Progress(done, total, f"{done} of {total} generations, on the cluster"))
            time.sleep(_POLL_S)
            for future in [future for future in pending if future.done()]:
                run = runs[pending.pop(future)]
                for generation in _result(future):
                    store.add(run, generation)
                runs[run.id] = store.run(run.id)


def _result(future: Any) -> list[Generation]:
    try:
        result: list[Generation] = future.result()
    except Exception as error:
        raise LobulaError(
            f"The cluster failed: {type(error).__name__}: {error}. Its scheduler and workers all "
            "need this version of Lobula. What was done is stored."
        ) from error
    return result
