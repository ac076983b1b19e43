"""Where a workspace keeps each rig's policies and transitions."""

import hashlib
from pathlib import Path

from lobula.controllers.gimbal.policy import Policy
from lobula.controllers.gimbal.recipe import NAMES
from lobula.controllers.workspace import Workspace
from lobula.drivers.files import replacing, timestamp
from lobula.resources import GIMBAL_POLICY

_STARTER_RECIPE = "history"


def set_aside(path: Path) -> None:
    if path.exists():
        path.rename(path.with_stem(f"{path.stem} until {timestamp()}"))


class Shelf:
    """One rig's. Each recipe has a policy and transitions of its own."""

    def __init__(self, workspace: Workspace, rig: str) -> None:
        self._rig = rig
        self._folder = workspace.folder / "gimbal" / hashlib.sha256(rig.encode()).hexdigest()[:12]

    def policy_path(self, recipe_name: str) -> Path:
        return self._folder / f"{recipe_name}.onnx"

    def transitions_path(self, recipe_name: str) -> Path:
        return self._folder / f"{recipe_name}.npz"

    def policy(self, recipe_name: str) -> Policy | None:
        """The stored one, or else the starter where it fits."""
        if not (path := self.policy_path(recipe_name)).exists():
            if recipe_name != _STARTER_RECIPE:
                return None
            path = GIMBAL_POLICY
        policy = Policy(path)
        return policy if policy.facts.rig == self._rig else None

    def first_policy(self) -> Policy | None:
        """Of whichever recipe has one. Each holds the rig's measured geometry."""
        return next(filter(None, map(self.policy, NAMES)), None)

    def adopt(self, recipe_name: str, policy: Policy) -> None:
        """Raises `LobulaError` for another rig's. The one that it replaces is set aside."""
        policy.check(self._rig)
        with replacing(path := self.policy_path(recipe_name)) as draft:
            draft.write_bytes(policy.onnx)
            set_aside(path)
