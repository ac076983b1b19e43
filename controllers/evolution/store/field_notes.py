"""What each section and field of a recipe or a room is for, in the editors and in saved files."""

from typing import NamedTuple


class Note(NamedTuple):
    why: str = ""
    unit: str = ""
    example: object = None
    """What a required field starts as, when a user adds its section."""


def _share(why: str, example: float | None = None) -> Note:
    return Note(why, "0 to 1", example)


_MEMORY = "Up to four spans, over each of which every cue is averaged. Long ones remember."
_NOTES = {
    "network": Note("The spiking neurons, by the Spike Response Model."),
    "network.neurons": Note("All are connected to all. The first four drive the motors."),
    "network.threshold": Note("The potential above which a neuron spikes."),
    "network.membrane_ms": Note("How long the effect of a spike takes to fade.", "ms"),
    "network.synapse_ms": Note("How long the effect of a spike takes to build up.", "ms"),
    "network.delay_ms": Note("How long a spike takes to reach other neurons.", "ms"),
    "network.motor_window_ms": Note("Motor spikes count in this last part of each 100 ms.", "ms"),
    "network.reset": Note("How far a spike lowers its own neuron's potential."),
    "network.reset_noise": _share("The part of the reset that is random."),
    "network.motor_gain": Note("A motor gets its spikes per millisecond, times this."),
    "receptors": Note("What the robot gives the network."),
    "receptors.photoreceptors": Note("Evenly spaced along the line camera."),
    "receptors.wheel_error": Note("Adds a receptor for each wheel, which spikes when it stalls."),
    "motion": Note("Gives edges, flicker and flow as currents, in place of contrast spikes."),
    "motion.sectors": Note("The parts of the view that are measured apart.", example=4),
    "motion.memory_s": Note(_MEMORY, "s", (0.2, 1.0, 4.0)),
    "looming": Note("The rover's eye, which gives the nearness of things in a whole picture."),
    "looming.memory_s": Note(_MEMORY, "s", (0.1, 0.6, 2.5)),
    "trials": Note("What each individual is put through in each generation."),
    "trials.count": Note("More of them leave less to luck, and take longer.", example=1),
    "trials.seconds": Note("The length of each.", "s", 40),
    "variation": Note("The most by which a trial may differ, so that no pilot relies on a detail."),
    "variation.room": _share("The size and shape of the standard room."),
    "variation.stripes": _share("The width of the stripes."),
    "variation.view": _share("The camera's field of view."),
    "variation.light": _share("How far the light may dim."),
    "variation.noise": _share("The noise of the camera and the motors."),
    "variation.motors": _share("The strength of both motors."),
    "variation.imbalance": _share("How much stronger one motor may be than the other."),
    "variation.delay": _share("The part of each 100 ms for which the motors may lag."),
    "selection": Note("The size of the search."),
    "selection.population": Note("The individuals in each generation.", example=16),
    "selection.generations": Note("How many are bred. A run can be extended later.", example=10),
    "selection.finalists": Note("This many are tried again at the end, to find the winner."),
    "selection.final_trials": Note("The new trials of each finalist."),
    "genetic": Note("Breeds by a genetic algorithm, in which each gene is one bit."),
    "genetic.parents": Note("The best, who share the next generation equally.", example=15),
    "genetic.elites": Note("The best, who are copied unchanged.", example=1),
    "genetic.crossover": _share("The chance that a pair swaps its genes from one point on.", 0.1),
    "genetic.mutation": _share("The chance that each bit flips.", 0.05),
    "strategy": Note("Breeds by an evolution strategy, which moves a centre toward the better."),
    "strategy.spread": Note("How far individuals lie from the centre.", example=0.15),
    "strategy.step": Note("How far the centre moves in one generation, at first.", example=0.06),
    "strategy.settling": Note("The generation by which the step has halved.", example=100),
    "strategy.decay": _share("Each step shrinks the weights by this times its size."),
    "fitness": Note("What a trial earns. A weight of 0 leaves that part out."),
    "fitness.speed": Note("The weight of forward speed, as a share of top speed."),
    "fitness.enough_speed": Note("The share of top speed beyond which more earns nothing."),
    "fitness.survival": Note("Earned all the time, until a contact ends the trial."),
    "fitness.roaming": Note("For being away from where it has lately been. Circling earns little."),
    "fitness.span": Note("A prize for spanning the room without a contact."),
    "fitness.clearance": Note("A like prize, which shrinks the closer it came to a wall."),
    "fitness.turn_penalty": Note("Lost for turning."),
    "fitness.contact_penalty": Note("Lost while it touches a wall."),
    "fitness.end_at_contact": Note("Nothing is earned after the first contact."),
    "on_robot": Note("Smaller trials and selection, which a real robot has time for."),
    "outline": Note("The room's corners in order, in metres."),
    "obstacles": Note("The corners of each obstacle."),
    "stripes": Note("Dark and light stripes. Widths of 0 are the robot's own."),
    "stripes.narrowest": Note("Each stripe has a random width, from this...", "m"),
    "stripes.widest": Note("...to this.", "m"),
    "stripes.dark": Note("The grey level of the dark ones.", "0 to 255"),
    "stripes.light": Note("The grey level of the light ones.", "0 to 255"),
    "texture": Note("The middle row of a picture, repeated along the walls."),
    "texture.image": Note("The picture's file."),
    "texture.width": Note("The length of wall that it covers.", "m", 1.0),
}


def note_on(place: str) -> Note:
    """`place` is a dotted name, such as `network.neurons`."""
    return _NOTES.get(place.removeprefix("on_robot."), Note())
