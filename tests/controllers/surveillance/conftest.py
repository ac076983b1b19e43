import pytest


@pytest.fixture(autouse=True)
def _no_pretrained_detector(offline):
    """A watch would fetch one, to name its intruders."""
