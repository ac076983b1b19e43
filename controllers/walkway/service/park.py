"""The simulated park in bulk: trials of a follower, and data sets with their true masks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lobula.controllers.loop import run_offline
from lobula.controllers.progress import Progress, Report, unwatched
from lobula.controllers.walkway.job import WalkwayFollower
from lobula.controllers.walkway.store.mask_files import png_of
from lobula.controllers.walkway.store.sources import photos_folder, save_photo
from lobula.controllers.workspace import Workspace
from lobula.drivers.device import STOP
from lobula.drivers.files import write_bytes
from lobula.drivers.sim.catalogue import SEASONS
from lobula.drivers.sim.park import BOX, CLEAR, PERSON, Park

LENGTH_M = 100.0

_MOST_S = 300.0
_MOST_STEPS_STANDING = 30
_FRAMES_A_PARK, _OBSTRUCTED_SHARE = 4, 0.4
_PRACTICE_PHOTOS = 60


@dataclass(frozen=True)
class ParkTrials:
    """How far a follower came on new paths."""

    trials: int
    completed_share: float
    """The share that went 100 m without leaving the path."""
    mean_distance_m: float


def trial_park(seed: int, trial: int, season: str) -> Park:
    return Park(np.random.default_rng((seed, 1, trial)), season)


def distance_m(park: Park, follower: WalkwayFollower) -> float:
    """Until it leaves the path, stands for three seconds, or has come the whole way."""
    standing = 0
    for _, command in run_offline(follower, park, _MOST_S):
        standing = standing + 1 if command == STOP else 0
        if park.is_off_path or park.progress_m >= LENGTH_M or standing > _MOST_STEPS_STANDING:
            break
    return min(park.progress_m, LENGTH_M)


def run_trials(
    model: str | Path,
    steering: Path | None,
    trials: int,
    seed: int,
    season: str = SEASONS[0],
    report: Report = unwatched,
) -> ParkTrials:
    """Any model may try, whatever its validation."""
    distances_m = np.zeros(trials)
    for trial in range(trials):
        report(Progress(trial, trials, f"Path {trial + 1} of {trials}"))
        follower = WalkwayFollower(model, steering, trusted=True)
        distances_m[trial] = distance_m(trial_park(seed, trial, season), follower)
    return ParkTrials(trials, float((distances_m >= LENGTH_M).mean()), float(distances_m.mean()))


def render_dataset(
    folder: Path,
    frames: int,
    labelled: int,
    seed: int,
    season: str = SEASONS[0],
    report: Report = unwatched,
) -> None:
    """Views from on and beside the path, in parks that no trial uses. Some show an obstacle."""
    park = Park(rng := np.random.default_rng((seed, 2)), season)
    with_masks = set(np.linspace(0, frames - 1, min(labelled, frames)).round().tolist())
    for frame in range(frames):
        report(Progress(frame, frames, f"Frame {frame + 1} of {frames}"))
        if frame % _FRAMES_A_PARK == 0:
            park.new_trial()
        park.jump()
        park.cue(CLEAR)
        if rng.random() < _OBSTRUCTED_SHARE:
            park.obstruct((PERSON, BOX)[rng.integers(2)], rng.uniform(0.8, 3.5), rng.normal(0, 0.5))
        name = f"park{frame // _FRAMES_A_PARK:04}_{frame % _FRAMES_A_PARK}"
        image = park.read().image
        assert image is not None
        save_photo(folder / "images" / f"{name}.jpg", image)
        if frame in with_masks:
            write_bytes(folder / "masks" / f"{name}.png", png_of(park.true_mask))


def practice_photos(workspace: Workspace, report: Report) -> Path:
    """A folder of unlabelled views, which is rendered once."""
    folder = photos_folder(workspace) / "Park"
    if len(list(folder.glob("images/*.jpg"))) < _PRACTICE_PHOTOS:
        render_dataset(folder, _PRACTICE_PHOTOS, labelled=0, seed=0, report=report)
    return folder
