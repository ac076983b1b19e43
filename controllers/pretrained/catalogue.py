"""The pretrained models that Lobula knows."""

from typing import NamedTuple

from lobula.drivers.errors import LobulaError


class ModelUnavailable(LobulaError):
    """A pretrained model is not on this computer, and cannot be had now. A job goes on without."""


class Pretrained(NamedTuple):
    """A file of weights on Hugging Face."""

    name: str
    title: str
    purpose: str
    licence: str
    repository: str
    revision: str
    sha256: str
    size_bytes: int

    @property
    def size(self) -> str:
        return f"{self.size_bytes / 1e6:.0f} MB"


SAM = Pretrained(
    name="sam",
    title="SAM 2.1 (tiny)",
    purpose="outlines what you click on, and follows it through a video",
    licence="Apache-2.0",
    repository="facebook/sam2.1-hiera-tiny",
    revision="de431c4043854a71d8101e17995dfe596bf101a5",
    sha256="48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
    size_bytes=155_908_064,
)
DINO = Pretrained(
    name="dino",
    title="DINOv2-small",
    purpose="tells which parts of pictures look alike",
    licence="Apache-2.0",
    repository="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    size_bytes=88_249_960,
)
DETR = Pretrained(
    name="detr",
    title="DETR (ResNet-50)",
    purpose="finds people, vehicles and animals",
    licence="Apache-2.0",
    repository="facebook/detr-resnet-50",
    revision="1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    sha256="830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
    size_bytes=166_587_896,
)
MODELS = (SAM, DINO, DETR)


def named(name: str) -> Pretrained:
    for model in MODELS:
        if name in (model.name, model.repository):
            return model
    known = ", ".join(model.name for model in MODELS)
    raise LobulaError(f"There is no model called {name}. Choose from: {known}.")
