"""One network with all that is needed to run it, and its JSON file."""

import json
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from lobula.controllers.evolution.method.recipe import Recipe
from lobula.controllers.evolution.method.wiring import MOTOR_NEURONS, Genes, Wiring, decode
from lobula.controllers.evolution.store.catalogue import genome_path
from lobula.controllers.outputs import OutputKind, Outputs
from lobula.drivers.bodies import BODIES
from lobula.drivers.documents import Document, Section

FORMAT = "lobula-genome"
VERSION = 1
HEAVIEST_WEIGHT = 127

Weight = Annotated[int, Field(ge=-HEAVIEST_WEIGHT, le=HEAVIEST_WEIGHT)]


class Neuron(Section):
    """A neuron's sign, and the weights that lead to it."""

    sign: Literal[1, -1]
    silenced: bool = False
    from_neurons: tuple[Weight, ...]
    from_receptors: tuple[Weight, ...]


class Genome(Document):
    """Immutable: an edit returns a new one."""

    format: str
    version: int = Field(ge=1)
    name: str = Field(max_length=200)
    robot: str
    recipe: Recipe
    neurons: tuple[Neuron, ...]

    @field_validator("format")
    @classmethod
    def _is_a_genome(cls, found: str) -> str:
        if found != FORMAT:
            raise ValueError(f"should be '{FORMAT}'")
        return found

    @field_validator("robot")
    @classmethod
    def _known_robot(cls, found: str) -> str:
        if found.lower() not in BODIES:
            raise ValueError(f"should be {' or '.join(BODIES)}")
        return found.lower()

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        neurons, receptors = self.recipe.network.neurons, self.recipe.receptor_count(self.robot)
        sizes = [("neurons", len(self.neurons), neurons)]
        for index, each in enumerate(self.neurons):
            sizes.append((f"neurons[{index}].from_neurons", len(each.from_neurons), neurons))
            sizes.append((f"neurons[{index}].from_receptors", len(each.from_receptors), receptors))
        for field, found, expected in sizes:
            if found != expected:
                raise ValueError(f"{field}: has {found} entries, but its recipe needs {expected}")
        heaviest = self.recipe.network.heaviest_weight
        for index, neuron in enumerate(self.neurons):
            if max(map(abs, neuron.from_neurons)) > heaviest:
                field = f"neurons[{index}].from_neurons"
                raise ValueError(f"{field}: weights must be within ±{heaviest}")
        return self

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """A file, or a robot's ready-made pilot. Raises `LobulaError`, naming what is wrong."""
        return cls.from_json(genome_path(path))

    @classmethod
    def from_wiring(cls, wiring: Wiring, recipe: Recipe, robot: str, name: str) -> Self:
        """The first network of the wiring."""
        neurons = tuple(
            Neuron(sign=sign, from_neurons=recurrent, from_receptors=sensory, silenced=silenced)
            for sign, recurrent, sensory, silenced in zip(
                *(part[0].tolist() for part in wiring), strict=True
            )
        )
        return cls(
            format=FORMAT, version=VERSION, name=name, robot=robot, recipe=recipe, neurons=neurons
        )

    @classmethod
    def from_genes(cls, genes: Genes, recipe: Recipe, robot: str, name: str = "") -> Self:
        """The first individual of the genes."""
        return cls.from_wiring(decode(genes[:1], recipe.network.neurons), recipe, robot, name)

    def save(self, path: Path | str, outputs: Outputs | None = None) -> None:
        """It replaces only an earlier genome."""
        (outputs or Outputs(None)).write(Path(path), GENOME, self.to_json())

    def to_json(self) -> str:
        """With one neuron to a line, so that the file reads as the connection matrix."""
        fields = self.model_dump(exclude={"neurons"}, exclude_none=True)
        head = json.dumps(fields, indent=2).removesuffix("\n}")
        rows = ",\n".join(f"    {neuron.model_dump_json()}" for neuron in self.neurons)
        return f'{head},\n  "neurons": [\n{rows}\n  ]\n}}\n'

    @property
    def wiring(self) -> Wiring:
        """A new copy, of this one network."""
        return Wiring(
            signs=np.array([[neuron.sign for neuron in self.neurons]], np.int8),
            from_neurons=np.array([[neuron.from_neurons for neuron in self.neurons]], np.int8),
            from_receptors=np.array([[neuron.from_receptors for neuron in self.neurons]], np.int8),
            silenced=np.array([[neuron.silenced for neuron in self.neurons]]),
        )

    def sender_name(self, sender: int) -> str:
        """Senders are numbered through the neurons, then on through the receptors."""
        receptor = sender - len(self.neurons)
        if receptor < 0:
            role = f" ({MOTOR_NEURONS[sender]})" if sender < len(MOTOR_NEURONS) else ""
            return f"neuron {sender + 1}{role}"
        return self.recipe.receptor_names(self.robot)[receptor]

    def with_sign_flipped(self, neuron: int) -> Self:
        return self._with(neuron, sign=-self.neurons[neuron].sign)

    def with_silence_flipped(self, neuron: int) -> Self:
        return self._with(neuron, silenced=not self.neurons[neuron].silenced)

    def weight(self, neuron: int, sender: int) -> int:
        return (*self.neurons[neuron].from_neurons, *self.neurons[neuron].from_receptors)[sender]

    def with_synapse_flipped(self, neuron: int, sender: int) -> Self:
        return self.with_weight(neuron, sender, 0 if self.weight(neuron, sender) else 1)

    def with_weight(self, neuron: int, sender: int, weight: int) -> Self:
        """Or as near to it as the engine allows."""
        inputs = [*self.neurons[neuron].from_neurons, *self.neurons[neuron].from_receptors]
        split = len(self.neurons)
        heaviest = self.recipe.network.heaviest_weight if sender < split else HEAVIEST_WEIGHT
        inputs[sender] = max(-heaviest, min(weight, heaviest))
        return self._with(
            neuron, from_neurons=tuple(inputs[:split]), from_receptors=tuple(inputs[split:])
        )

    def _with(self, index: int, **changes: object) -> Self:
        neurons = list(self.neurons)
        neurons[index] = neurons[index].model_copy(update=changes)
        return self.model_copy(update={"neurons": tuple(neurons)})


GENOME = OutputKind("genome", Genome.from_json)
