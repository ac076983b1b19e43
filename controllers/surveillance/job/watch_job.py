"""The job that hands a device's readings to a pipeline."""

from lobula.controllers.loop import Job
from lobula.controllers.surveillance.job.pipeline import CameraPipeline
from lobula.drivers.device import STOP, Actuator, Command, Description, Image, Reading


class WatchJob(Job):
    """One stretch of a watch, with or without the motors. The pipeline outlasts it."""

    title, rate_hz = "Surveillance", 30.0

    def __init__(self, pipeline: CameraPipeline, patrols: bool) -> None:
        self._pipeline, self.patrols = pipeline, patrols
        self.failure: Exception | None = None
        self._image: Image | None = None
        self._command = STOP

    def prepare(self, description: Description) -> frozenset[Actuator]:
        self._pipeline.learning.mount(description, self.patrols)
        if actuator := self._pipeline.learning.motors.actuator:
            self.rate_hz = 10.0
        return frozenset({actuator} if actuator and self.patrols else ())

    def step(self, reading: Reading, description: Description) -> Command:
        # An outside camera may be slower than its robot. Every frame of a file counts.
        if reading.image is not self._image or not self._pipeline.camera.is_live:
            try:
                self._image, self._command = reading.image, self._pipeline.step(reading)
            except Exception as error:
                self.failure = error
                raise
        return self._command
