"""HTTP to a camera: its password, and limits on what it may send back."""

import base64
import time
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager

import httpx

from lobula.drivers.address import Login


class _AsChallenged(httpx.DigestAuth):
    """Digest, or Basic for a camera that asks for nothing better."""

    def __init__(self, login: Login) -> None:
        super().__init__(login.name, login.password)
        self._basic = base64.b64encode(f"{login.name}:{login.password}".encode()).decode()
        self._wants_basic = False

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        if not self._wants_basic:
            digest = super().auth_flow(request)
            response = yield next(digest)
            try:
                answer = digest.send(response)
            except StopIteration:
                challenge = response.headers.get("WWW-Authenticate", "").lower()
                self._wants_basic = response.status_code == 401 and challenge.startswith("basic")
            except (KeyError, ValueError, NotImplementedError):
                raise httpx.ProtocolError("The digest challenge is of an unknown kind.") from None
            else:
                yield answer
        if self._wants_basic:
            request.headers["Authorization"] = f"Basic {self._basic}"
            yield request


class _LimitedBody(httpx.SyncByteStream):
    def __init__(self, body: httpx.SyncByteStream, most_bytes: int, deadline_s: float) -> None:
        self._body, self._most_bytes, self._deadline_s = body, most_bytes, deadline_s

    def __iter__(self) -> Iterator[bytes]:
        size = 0
        for chunk in self._body:
            size += len(chunk)
            if size > self._most_bytes:
                raise httpx.DecodingError("The reply is too long.")
            if time.monotonic() > self._deadline_s:
                raise httpx.ReadTimeout("The reply is too slow.")
            yield chunk

    def close(self) -> None:
        self._body.close()


class WebClient:
    """For one thread. It follows no redirect and uses no proxy, so a password goes to one host."""

    def __init__(self, login: Login | None, most_bytes: int) -> None:
        self._most_bytes, self._timeout_s = most_bytes, 0.0
        self._client = httpx.Client(
            auth=_AsChallenged(login) if login else None,
            headers={"Accept-Encoding": "identity"},
            event_hooks={"response": [self._limit]},
            trust_env=False,
            verify=False,  # cameras sign their own certificates
        )

    def get(self, url: str, timeout_s: float) -> AbstractContextManager[httpx.Response]:
        """The body is not read until it is asked for. Raises `httpx.HTTPError`."""
        self._timeout_s = timeout_s
        return self._client.stream("GET", url, timeout=timeout_s)

    def post(self, url: str, text: str, content_type: str, timeout_s: float) -> httpx.Response:
        """Raises `httpx.HTTPError`."""
        self._timeout_s = timeout_s
        headers = {"Content-Type": content_type}
        return self._client.post(url, content=text, headers=headers, timeout=timeout_s)

    def close(self) -> None:
        self._client.close()

    def _limit(self, response: httpx.Response) -> None:
        assert isinstance(response.stream, httpx.SyncByteStream)
        response.headers.pop("Content-Encoding", None)  # unpacked, a body could be of any size
        deadline_s = time.monotonic() + self._timeout_s
        response.stream = _LimitedBody(response.stream, self._most_bytes, deadline_s)
