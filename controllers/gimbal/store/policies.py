"""Recipes and policies as files, and where a workspace keeps each rig's."""

import contextlib
import hashlib
import re
from pathlib import Path
from typing import NamedTuple, cast

from lobula.controllers import outputs
from lobula.controllers.gimbal.method.policy import FACT, Policy
from lobula.controllers.gimbal.method.recipe import Recipe, RecipeFile
from lobula.controllers.gimbal.store.transitions import read_transitions
from lobula.controllers.networks.model import Model
from lobula.controllers.workspace import Workspace
from lobula.controllers.workspace.places import Place
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import read_bytes, replacing, timestamp
from lobula.resources import GIMBAL_POLICY, RECIPES

RECIPE_NAMES = ("history", "denoised", "original", "linear")
DEFAULT_RECIPE = "history"
POLICY = outputs.model("gimbal policy", lambda facts: FACT in facts)

_MOST_BYTES = 2**27
_MOST_PLACE_LETTERS = 60


def read_recipe(name_or_path: str) -> Recipe:
    if (name := name_or_path.lower()) in RECIPE_NAMES:
        path = RECIPES / "gimbal" / f"{name}.toml"
    elif not (path := Path(name_or_path).expanduser()).is_file():
        known = ", ".join(RECIPE_NAMES)
        raise LobulaError(f"There is no recipe '{name_or_path}'. Use {known} or a file.")
    return cast(Recipe, RecipeFile.from_toml(path))


def read_policy(path: Path) -> Policy:
    return Policy(model=Model(path, threads=1), onnx=read_bytes(path, _MOST_BYTES))


class RigIdentity(NamedTuple):
    """Which gimbal it is."""

    name: str = ""
    """Of its kind and set-up. A policy's file may pass between rigs of one name."""
    place: str = ""
    """Where its motors and its camera are reached. Empty for a simulator, or with no camera yet."""

    @property
    def folder_name(self) -> str:
        """It starts with the place, so that its owner can find it."""
        digest = hashlib.sha256("\n".join(filter(None, self)).encode()).hexdigest()[:12]
        return "-".join([*re.findall(r"\w+", self.place[:_MOST_PLACE_LETTERS]), digest])


class StoredLearning(NamedTuple):
    """What the workspace holds for one rig and recipe."""

    rig: RigIdentity = RigIdentity()
    policy: Policy | None = None
    curve: tuple[tuple[float, bool], ...] = ()


def set_aside(path: Path) -> None:
    if path.exists():
        path.rename(path.with_stem(f"{path.stem} until {timestamp()}"))


class PolicyStore:
    """One rig's policies and transitions, of which each recipe has its own."""

    def __init__(self, workspace: Workspace, rig: RigIdentity) -> None:
        """Blocks. Release 0.2 kept one folder for a kind, which the first to ask takes over."""
        self._rig, policies = rig, workspace.folder / Place.POLICIES
        self._folder = policies / rig.folder_name
        if not self._folder.exists():
            with contextlib.suppress(FileNotFoundError):
                (policies / RigIdentity(rig.name).folder_name).rename(self._folder)

    def policy_path(self, recipe_name: str) -> Path:
        return self._folder / f"{recipe_name}.onnx"

    def transitions_path(self, recipe_name: str) -> Path:
        return self._folder / f"{recipe_name}.npz"

    def policy(self, recipe_name: str) -> Policy | None:
        """The stored one, or else the starter where it fits."""
        if not (path := self.policy_path(recipe_name)).exists():
            if recipe_name != DEFAULT_RECIPE:
                return None
            path = GIMBAL_POLICY
        policy = read_policy(path)
        return policy if policy.facts.rig == self._rig.name else None

    def learning(self, recipe_name: str) -> StoredLearning:
        path = self.transitions_path(recipe_name)
        curve = read_transitions(path).curve if path.exists() else ()
        return StoredLearning(self._rig, self.policy(recipe_name), curve)

    def first_policy(self) -> Policy | None:
        """Of whichever recipe has one. Each holds the rig's measured geometry."""
        return next(filter(None, map(self.policy, RECIPE_NAMES)), None)

    def adopt(self, recipe_name: str, policy: Policy) -> None:
        """Raises `LobulaError` for another rig's. The one that it replaces is set aside."""
        policy.check(self._rig.name)
        with replacing(path := self.policy_path(recipe_name)) as draft:
            draft.write_bytes(policy.onnx)
            set_aside(path)
