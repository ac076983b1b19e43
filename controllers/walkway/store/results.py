"""The results of the last training or scoring, kept for the next start."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lobula.controllers.walkway.method.evaluation import Case, CurvePoint, Evaluation
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.arrays import reading_arrays, write_arrays

_VERSION = 1


@dataclass(frozen=True)
class ModelResults:
    """What the Train tab shows."""

    summary: str
    evaluation: Evaluation | None
    folders: tuple[Path, ...]
    curve: tuple[CurvePoint, ...] = ()
    failed: bool = False


def save_results(workspace: Workspace, results: ModelResults) -> None:
    facts, arrays = asdict(replace(results, evaluation=None)), {}
    if found := results.evaluation:
        facts["evaluation"] = vars(found) | {
            "confusion": found.confusion.tolist(),
            "worst": [(case.name, case.photo, case.verdict) for case in found.worst],
        }
        arrays = {f"case{place}": case.picture for place, case in enumerate(found.worst)}
    text = json.dumps(facts, default=str)
    write_arrays(workspace.folder / Place.LAST_RESULTS, _VERSION, {"facts": text, **arrays})


def last_results(workspace: Workspace) -> ModelResults | None:
    if not (path := workspace.folder / Place.LAST_RESULTS).exists():
        return None
    with reading_arrays(path, _VERSION, "results") as stored:
        facts = json.loads(str(stored["facts"]))
        return ModelResults(
            facts["summary"],
            facts["evaluation"] and _evaluation(facts["evaluation"], stored),
            tuple(map(Path, facts["folders"])),
            tuple(map(CurvePoint._make, facts["curve"])),
            facts["failed"],
        )


def _evaluation(facts: dict[str, Any], stored: Any) -> Evaluation:
    worst = tuple(
        Case(name, photo and Path(photo), verdict, stored[f"case{place}"])
        for place, (name, photo, verdict) in enumerate(facts["worst"])
    )
    scores, classes = (facts["score"], facts["driving_score"]), tuple(facts["classes"])
    return Evaluation(facts["summary"], *scores, classes, np.array(facts["confusion"]), worst)
