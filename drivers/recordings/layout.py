"""What the writer and the reader agree on."""

VERSION = 1
METADATA = "lobula"
CAMERA, COMMAND, EVENTS, SENSORS = "/camera", "/command", "/events", "/sensors/"
