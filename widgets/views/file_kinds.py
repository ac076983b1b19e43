"""The filters of the file dialogs that several panels and menus share."""

from lobula.drivers.files import VIDEO_SUFFIXES

_VIDEOS, _RECORDINGS = " ".join(f"*{each}" for each in VIDEO_SUFFIXES), "*.mcap *.bag *.db3"

VIDEOS = f"Videos ({_VIDEOS})"
RECORDINGS = f"Recordings and bags ({_RECORDINGS})"
FILMS = f"Videos and recordings ({_VIDEOS} {_RECORDINGS})"
PICTURES = f"Videos and images ({_VIDEOS} *.jpg *.jpeg *.png)"
GENOMES = "Genomes (*.json)"
SKILLS = "Skills (*.skill)"
MODELS = "ONNX (*.onnx)"
TABLES = "CSV (*.csv)"
