"""An emulated ONVIF camera that notes what it is asked, and whose link can be cut."""

import threading
import time

from lobula.drivers.emulators.catalogue import OnvifQuirk, OnvifScene
from lobula.drivers.emulators.onvif.server import OnvifEmulator

LOGIN = "admin:lobula"


class WatchedCamera(OnvifEmulator):
    def __init__(self, *quirks, scene="room", port=0):
        self.requests = []
        """Each with the time of its arrival."""
        self.linked = threading.Event()
        """While it is clear, nothing passes either way, as with a pulled cable."""
        self.linked.set()
        super().__init__(OnvifScene(scene), [*map(OnvifQuirk, quirks)], port, seed=1)

    def answer(self, path, message):
        if not self.linked.is_set():
            self.linked.wait()
            raise ConnectionResetError
        self.requests.append((message.find("Body/*"), time.monotonic()))
        return super().answer(path, message)

    def jpeg(self, picture, profile):
        self.linked.wait()
        return super().jpeg(picture, profile)

    def close(self):
        self.linked.set()
        super().close()

    def asked(self, *tags):
        return [request for request, _ in self.requests if request.tag in tags]

    def address_as(self, login=LOGIN):
        return self.address.replace("://", f"://{login}@")

    @property
    def angles_deg(self):
        return self.dome.position[:2] * self.dome.reach_deg
