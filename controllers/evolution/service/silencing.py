"""Which neurons a pilot needs: each is silenced in turn, on the same trials."""

from dataclasses import dataclass, replace

from lobula.controllers.evolution.service.evaluation import Evaluation, evaluate
from lobula.controllers.evolution.store.genome import Genome
from lobula.controllers.progress import Progress, Report, unwatched


@dataclass(frozen=True)
class Silenced:
    """How the pilot did without one neuron."""

    neuron: int
    """From 0."""
    result: Evaluation
    fitness_lost: float


@dataclass(frozen=True)
class Ranking:
    """A genome's neurons, with the one that it misses most first."""

    genome: Genome
    whole: Evaluation
    neurons: tuple[Silenced, ...]
    """Those that the genome has silenced already are left out."""

    @property
    def caption(self) -> str:
        how = ", estimated with a model of its eye" if self.genome.recipe.looming else ""
        return f"Each on the same {self.whole.trials} trials of {self.whole.seconds:g} s{how}"

    def __str__(self) -> str:
        rows = [(0.0, "none", self.whole)] + [
            (each.fitness_lost, self.genome.sender_name(each.neuron), each.result)
            for each in self.neurons
        ]
        lines = (
            f"{name:26} {result.fitness:7.3f} +/- {result.fitness_error:.3f} {lost:7.3f} "
            f"{result.clean_share:11.1%} {result.crossed_share:8.1%}"
            for lost, name, result in rows
        )
        heading = f"{'Silenced':26} {'Fitness':>17} {'Lost':>7} {'No contact':>11} {'Crossed':>8}"
        return "\n".join((f"{self.caption}:", heading, *lines))


def rank_neurons(
    genome: Genome,
    uri: str | None = None,
    trials: int = 512,
    seconds: float | None = None,
    seed: int = 0,
    report: Report = unwatched,
) -> Ranking:
    """The arguments are those of `evaluate`."""
    awake = [index for index, neuron in enumerate(genome.neurons) if not neuron.silenced]

    def test(place: int, tried: Genome, note: str) -> Evaluation:
        def report_all(progress: Progress) -> None:
            done, total = place * trials + progress.done, (len(awake) + 1) * trials
            report(replace(progress, done=done, total=total, note=note))

        return evaluate(tried, uri, trials, seconds, seed, report=report_all, estimate=True)

    whole, neurons = test(0, genome, "With every neuron"), []
    for place, neuron in enumerate(awake, 1):
        result = test(place, genome.with_silence_flipped(neuron), f"Without neuron {neuron + 1}")
        neurons.append(Silenced(neuron, result, whole.fitness - result.fitness))
    return Ranking(genome, whole, tuple(sorted(neurons, key=lambda each: -each.fitness_lost)))
