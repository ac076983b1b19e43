"""What the user had open in each task, remembered between starts."""

from PySide6.QtCore import QSettings

from lobula.controllers.controller import OpenWork

_MOST_A_TASK = 5


class RecentWork:
    """By the name of each task's layout, the newest first."""

    def __init__(self, settings: QSettings, names: list[str]) -> None:
        self._settings = settings
        self.by_task = {name: self._read(name) for name in names}

    def note(self, name: str, work: OpenWork | None) -> None:
        known = self.by_task[name]
        if work is None or work in known[:1]:
            return
        others = (each for each in known if each.key != work.key)
        self.by_task[name] = (work, *others)[:_MOST_A_TASK]
        if not known or known[0].key != work.key:  # each step to another photo would be a write
            self.save()

    def save(self) -> None:
        for name, works in self.by_task.items():
            self._settings.beginWriteArray(f"recent/{name}", len(works))
            for place, work in enumerate(works):
                self._settings.setArrayIndex(place)
                for field, text in work._asdict().items():
                    self._settings.setValue(field, text)
            self._settings.endArray()

    def _read(self, name: str) -> tuple[OpenWork, ...]:
        works = []
        for place in range(min(self._settings.beginReadArray(f"recent/{name}"), _MOST_A_TASK)):
            self._settings.setArrayIndex(place)
            works.append(OpenWork(*(str(self._settings.value(f, "")) for f in OpenWork._fields)))
        self._settings.endArray()
        return tuple(works)
