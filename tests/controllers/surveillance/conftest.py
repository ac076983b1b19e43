import contextlib

import pytest

from lobula.controllers.surveillance.store.alarm_store import AlarmStore


@pytest.fixture(autouse=True)
def _no_pretrained_detector(offline):
    """A watch would fetch one, to name its intruders."""


@pytest.fixture
def heard():
    return []


@pytest.fixture
def store(workspace, heard):
    def hear(alarm):
        if alarm.key not in [each.key for each in heard]:  # it comes again with its label
            heard.append(alarm)

    with contextlib.closing(AlarmStore(workspace, hear)) as store:
        yield store
