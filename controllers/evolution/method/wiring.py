"""Networks as arrays, and the genes that encode them."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

MOTOR_NEURONS = ("left forward", "left back", "right forward", "right back")

Genes = npt.NDArray[np.int8]
"""One row for each individual: bits for the genetic algorithm, whole weights for the strategy."""


class Wiring(NamedTuple):
    """Several networks of one size. Every array is indexed by network, then receiving neuron."""

    signs: npt.NDArray[np.int8]
    """1 if the neuron's own spikes excite, -1 if they inhibit."""
    from_neurons: npt.NDArray[np.int8]
    from_receptors: npt.NDArray[np.int8]
    silenced: npt.NDArray[np.bool_]

    def take(self, networks: npt.NDArray[np.intp]) -> "Wiring":
        return Wiring._make(part[networks] for part in self)

    @property
    def weights(self) -> npt.NDArray[np.int8]:
        """`from_neurons`, each with its sender's sign."""
        return self.from_neurons * self.signs[:, None, :]


def decode(genes: Genes, neurons: int) -> Wiring:
    """Neuron after neuron: its sign bit, its weights from neurons, then from receptors."""
    rows = genes.reshape(len(genes), neurons, -1)
    return Wiring(
        signs=rows[:, :, 0] * np.int8(2) - np.int8(1),
        from_neurons=rows[:, :, 1 : 1 + neurons],
        from_receptors=rows[:, :, 1 + neurons :],
        silenced=np.zeros((len(genes), neurons), bool),
    )
