"""Every file and folder that a workspace keeps for itself."""

from enum import StrEnum


class Place(StrEnum):
    """A path within the workspace. No output of a user's may take one of them."""

    DATABASE = "lobula.sqlite"
    LOG = "lobula.log"
    OLD_LOG = "lobula.old.log"
    SECRETS = "secrets.json"
    SECRETS_LOCK = "secrets.lock"
    WINDOW = "window.ini"
    RECORDINGS = "recordings"
    ROOMS = "rooms"
    WALKWAY = "walkway"
    LABELS = "walkway/labels"
    LABEL_CLASSES = "walkway/classes.json"
    REFUSED_LABELS = "walkway/refused"
    PICTURE_INDEXES = "walkway/index"
    PHOTOS = "walkway/photos"
    WALKWAY_MODELS = "walkway/models"
    LAST_RESULTS = "walkway/results.npz"
    SCENES = "surveillance/scenes"
    CLIPS = "surveillance/clips"
    LIVE = "surveillance/live"
    POLICIES = "gimbal"
    STILLS = "gimbal/stills"
    TAUGHT_TASKS = "teaching/tasks"
    EXTRACTORS = "teaching/extractors"
