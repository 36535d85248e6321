"""HTTP for bulk data: retries, resumed downloads, and an API key that goes to one host only."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import httpx
import tenacity

from patent_atlas.errors import AtlasError
from patent_atlas.progress import progress
from patent_atlas.sources.source import KEY_VARIABLE, UnreachableError

ATTEMPTS = 5
LONGEST_WAIT = 120
_REDIRECTS = 5
_LINK_IN_BODY = re.compile(rb"Use redirect URL to download: (https?://[^\s\"]*[^\s\".])")
T = TypeVar("T")


class _RetryError(Exception):
    """A failure that may pass. It carries the error to give up with."""

    def __init__(self, final: AtlasError, wait: float | None = None) -> None:
        self.final, self.wait = final, wait


class Web:
    """Requests for one service. `key` is sent only to the scheme, host and port of `base`."""

    def __init__(self, base: str, pause: float, key: str | None = None) -> None:
        self.base, self._pause, self._key = base.rstrip("/"), pause, key
        self._next_download = 0.0

    def json(self, path: str) -> Any:
        """The JSON at a path below `base`."""
        url = self.base + path

        def get() -> Any:
            with self._open(url, {}) as response:
                response.read()
                try:
                    return response.json()
                except ValueError:
                    raise AtlasError(f"{url} did not answer with JSON. Check the address, or try later.") from None

        return self._retrying(get)

    def download(self, url: str, target: Path, size: int) -> None:
        """Fetch a zip of about `size` bytes into `target`, going on from whatever is there."""
        if self._key:  # The portal allows only a few files a minute.
            time.sleep(max(0.0, self._next_download - time.monotonic()))
            self._next_download = time.monotonic() + self._pause
        target.touch()
        transfer = _Transfer(self, url, target, size)
        with progress(f"downloading {target.name}", total=size, unit="B") as bar:
            while not self._retrying(lambda: transfer.advance(bar)):
                pass

    def _retrying(self, call: Callable[[], T]) -> T:
        def wait(state: Any) -> float:
            asked = state.outcome.exception().wait
            return self._pause * 2.0 ** (state.attempt_number - 4) if asked is None else asked

        retry = tenacity.retry_if_exception_type(_RetryError)
        try:
            return tenacity.Retrying(stop=tenacity.stop_after_attempt(ATTEMPTS), wait=wait, retry=retry, reraise=True)(
                call
            )
        except _RetryError as failure:
            raise failure.final from None

    @contextmanager
    def _open(self, address: str, headers: dict[str, str], allow: tuple[int, ...] = ()) -> Iterator[httpx.Response]:
        """Follow redirects here, because httpx would pass the key's header on to other hosts."""
        try:
            url, home = httpx.URL(address), httpx.URL(self.base)
            with httpx.Client(timeout=httpx.Timeout(60, connect=15)) as client:
                for _ in range(_REDIRECTS):
                    keyed = bool(self._key) and (url.scheme, url.netloc) == (home.scheme, home.netloc)
                    request = client.build_request("GET", url, headers=headers)
                    if keyed:
                        request.headers["X-API-KEY"] = self._key or ""
                    with closing(client.send(request, stream=True)) as response:
                        if not response.has_redirect_location:
                            if response.status_code not in allow:
                                _check_status(response, keyed)
                            yield response
                            return
                    url = url.join(response.headers["location"])
        except (httpx.InvalidURL, httpx.UnsupportedProtocol):
            raise AtlasError(f"{_shown(address)} is not a web address, or leads to none.") from None
        except httpx.RequestError as error:
            message = f"The connection to {_shown(address)} failed ({type(error).__name__})."
            raise _RetryError(UnreachableError(f"{message} Build again later: a download resumes.")) from None
        raise AtlasError(f"{_shown(address)} redirects more than {_REDIRECTS} times. Try later.")


class _Transfer:
    """One download. It resumes at the signed address it was sent to, since the portal counts requests to its own."""

    def __init__(self, web: Web, url: str, target: Path, size: int) -> None:
        self.web, self.url, self.target, self.size = web, url, target, size
        self.signed: str | None = None
        self.best = target.stat().st_size

    def advance(self, bar: Any) -> bool:
        """Fetch more, and say whether that was all. A break counts as a failure only if nothing was gained."""
        try:
            return self._fetch(bar)
        except _RetryError:
            if self.target.stat().st_size <= self.best:
                raise
            self.best = self.target.stat().st_size
            return False

    def _fetch(self, bar: Any) -> bool:
        have = self.target.stat().st_size
        headers = {"Accept-Encoding": "identity", **({"Range": f"bytes={have}-"} if have else {})}
        with self.web._open(self.signed or self.url, headers, (416, 403) if self.signed else (416,)) as response:
            if response.status_code == 416:
                return True
            if response.status_code == 403:
                self.signed = None
                raise _RetryError(AtlasError(f"The link to {_shown(self.url)} keeps expiring. Build again later."))
            self.signed = str(response.url) if response.url != httpx.URL(self.url) else None
            resumed = response.status_code == 206 and f" {have}-" in response.headers.get("content-range", "")
            chunks = response.iter_bytes()
            first = next(chunks, b"")
            if not resumed and not b"PK\x03\x04".startswith(first[:4]):
                if link := _LINK_IN_BODY.search(first):
                    self.signed = link[1].decode(errors="replace")
                    raise _RetryError(AtlasError(f"{_shown(self.url)} only leads to further links. Try later."), 0)
                raise AtlasError(f"{_shown(self.url)} answered with a web page or other text, not a zip. Try later.")
            with self.target.open("ab" if resumed else "wb") as file:
                file.write(first)
                for chunk in chunks:
                    file.write(chunk)
                    bar.update(file.tell() - bar.n)
                    if file.tell() > 1.01 * self.size + (1 << 20):
                        break  # Far more than was listed: verification refuses it.
        # Listed sizes may be rounded. With a length the end is certain, and the CRC has the last word.
        if "content-length" in response.headers or self.target.stat().st_size >= self.size:
            return True
        raise _RetryError(UnreachableError(f"{_shown(self.url)} keeps ending early. Build again later to resume."))


def _check_status(response: httpx.Response, keyed: bool) -> None:
    """The body and the query are never quoted: they may hold a key or a signature."""
    status = response.status_code
    answer = f"{_shown(str(response.url))} answered {status} {httpx.codes.get_reason_phrase(status)}."
    if status in (401, 403) and keyed:
        raise AtlasError(f"{answer} Check the key in {KEY_VARIABLE}; the USPTO deletes keys that lie idle.")
    if status == 429:
        quota = " The portal allows one key 20 downloads of a file a year." if keyed else ""
        final = AtlasError(f"{answer}{quota} Build again later, or put the files in a folder and set source.path.")
        asked = response.headers.get("retry-after", "")
        if asked.isdecimal() and int(asked) > LONGEST_WAIT:
            raise final
        raise _RetryError(final, int(asked) if asked.isdecimal() else None)
    if status >= 500:
        raise _RetryError(UnreachableError(f"{answer} Build again later."))
    if status not in (200, 206):
        raise AtlasError(f"{answer} Check the source's address in atlas.toml.")


def _shown(url: str) -> str:
    return url.partition("?")[0]
