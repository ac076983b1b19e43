"""Where secrets are kept: the system's keyring or, with none, one file for its owner alone."""

import contextlib
import json
import stat
from collections.abc import Iterator
from pathlib import Path

from lobula.controllers.workspace.places import Place
from lobula.drivers.errors import LobulaError
from lobula.drivers.files import read_bytes, replacing

_SERVICE = "Lobula"
_VERSION = 1


class SecretStore:
    """Secrets by name. Every method may block on the keyring."""

    def __init__(self, workspace_folder: Path) -> None:
        self._path = workspace_folder / Place.SECRETS

    def get(self, name: str) -> str | None:
        import keyring

        # The file comes first: it has an entry only if the keyring did not take the newest.
        if secret := self._filed().get(name):
            return secret
        with contextlib.suppress(keyring.errors.KeyringError):
            return keyring.get_password(_SERVICE, name)
        return None

    def put(self, name: str, secret: str) -> None:
        import keyring

        with contextlib.suppress(keyring.errors.KeyringError):
            keyring.set_password(_SERVICE, name, secret)
            if keyring.get_password(_SERVICE, name) == secret:  # a disabled one takes it silently
                self._unfile(name)
                return
        with self._changing_the_file() as secrets:
            secrets[name] = secret

    def delete(self, name: str) -> None:
        import keyring

        self._unfile(name)
        with contextlib.suppress(keyring.errors.KeyringError):
            keyring.delete_password(_SERVICE, name)

    def _unfile(self, name: str) -> None:
        if name in self._filed():
            with self._changing_the_file() as secrets:
                secrets.pop(name, None)

    def _filed(self) -> dict[str, str]:
        if not self._path.exists():
            return {}
        try:
            stored = json.loads(read_bytes(self._path))
            if stored["version"] > _VERSION:
                raise LobulaError(f"{self._path} is from a newer Lobula. Upgrade Lobula.")
            return dict(stored["secrets"])
        except (ValueError, KeyError, TypeError):
            raise LobulaError(f"{self._path} is damaged. Restore it, or delete it.") from None

    @contextlib.contextmanager
    def _changing_the_file(self) -> Iterator[dict[str, str]]:
        import filelock

        try:
            with (
                filelock.FileLock(self._path.parent / Place.SECRETS_LOCK),
                replacing(self._path) as draft,
            ):
                draft.chmod(stat.S_IRUSR | stat.S_IWUSR)
                yield (secrets := self._filed())
                draft.write_text(json.dumps({"version": _VERSION, "secrets": secrets}))
        except OSError as error:
            raise LobulaError(f"{self._path} cannot be written: {error.strerror}.") from error
