"""Asks a server for JSON: retries, many requests at a time, and errors that explain."""

import json
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import urllib3
from urllib3 import exceptions

from stagewise import AdapterError
from stagewise_adapters.web import refusals
from stagewise_adapters.web.exchange import ANSWER_BYTES, WATCH_SECONDS, Answer, Connections
from stagewise_adapters.web.keys import Key
from stagewise_adapters.web.settings import WebSettings

T = TypeVar("T")
R = TypeVar("R")
Progress = Callable[[float, float | None, str], None]
# Says what went wrong at the server, if a parsed answer with a good status shows that anything did.
FailureIn = Callable[[Any], str | None]

LONGEST_WAIT_SECONDS = 120
LOADING_SECONDS = 1800
_FIRST_WAIT_SECONDS = 0.5
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504, 529)
_MESSAGE_CHARACTERS = 500


class ServiceError(AdapterError):
    """A request failed for good. `status` is None if no answer came, and `said` is its message."""

    def __init__(
        self, message: str, status: int | None = None, said: str = "", codes: Iterable[str] = ()
    ) -> None:
        super().__init__(message)
        self.status, self.said = status, said
        # The `type` and the `code` of a JSON error.
        self.codes = frozenset(codes)


class Client:
    """One server's client. Give it the adapter's `progress`, or a wait is taken for a hang.

    Only the thread that calls `map`, or that calls `get` or `post` outside it, reports progress.
    An error with one of `final_codes` is not tried again, whatever its status.
    """

    def __init__(
        self,
        settings: WebSettings,
        progress: Progress | None = None,
        *,
        final_codes: Iterable[str] = (),
    ) -> None:
        self._final_codes = frozenset(final_codes)
        self.address = settings.required_address()
        # How many requests were sent again.
        self.retried = 0
        self._settings, self._progress = settings, progress or (lambda *_: None)
        self._key = Key(settings.key_variable)
        self._connections = Connections(settings)
        # No request starts before this time, which the server asked for.
        self._not_before = 0.0
        self._lock = threading.Lock()
        # In a thread of `map`, `stop` is set once its work is no longer wanted.
        self._thread = threading.local()

    def get(self, path: str) -> Any:
        return self._request(path, None, {})

    def post(self, path: str, content: object, failure_in: FailureIn | None = None) -> Any:
        """Sends JSON. An answer in which `failure_in` finds a failure is tried again."""
        body = json.dumps(content).encode()
        return self._request(path, body, {"Content-Type": "application/json"}, failure_in)

    def post_form(self, path: str, fields: Mapping[str, str]) -> Any:
        """Sends a multipart form, which unlike a URL-encoded one is no larger than its text."""
        body, kind = urllib3.encode_multipart_formdata(fields)
        return self._request(path, body, {"Content-Type": kind})

    def map(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """`work` for each item, `concurrency` at a time, with the results in the items' order.

        The first exception, or Ctrl-C, drops the other requests at once. So `work` itself should
        keep whatever must not be lost.
        """
        stop, failures, finished = threading.Event(), [], 0

        def attempt(item: T) -> R:
            nonlocal finished
            self._thread.stop = stop
            try:
                self._watch()
                result = work(item)
            except BaseException as error:
                failures.append(error)
                stop.set()
                raise
            with self._lock:
                finished += 1
            return result

        pool = ThreadPoolExecutor(self._settings.concurrency)
        try:
            futures = [pool.submit(attempt, item) for item in items]
            while wait(futures, 5 * WATCH_SECONDS, FIRST_EXCEPTION).not_done and not failures:
                self._progress(finished, len(items), self._waiting())
            if failures:
                raise failures[0]
            return [future.result() for future in futures]
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)

    def _request(
        self,
        path: str,
        body: bytes | None,
        headers: Mapping[str, str],
        failure_in: FailureIn | None = None,
    ) -> Any:
        base, mark, query = self.address.partition("?")
        url = base + path + mark + query
        headers = {"Accept": "application/json", **headers, **self._key.headers}
        tries, resume, loaded_by = 0, 0.0, time.monotonic() + LOADING_SECONDS
        while True:
            self._wait_until(resume)
            tries += 1
            asked = None
            try:
                answer = self._connections.exchange(url, body, headers, self._watch)
            except (exceptions.HTTPError, OSError) as error:
                failure = ServiceError(f"{url} {self._trouble(error)}")
                may_pass = not isinstance(
                    error.__cause__ or error.__context__, ssl.CertificateError
                )
            else:
                if 200 <= answer.status < 300:
                    content = self._key.masked_answer(self._parsed(url, answer), body or b"")
                    if not (trouble := failure_in and failure_in(content)):
                        return content
                    failure, may_pass = ServiceError(f"{url} {self._quoted(trouble)}"), True
                else:
                    failure = self._refusal(url, answer)
                    may_pass = answer.status in _PASSING_STATUSES
                    asked = refusals.stated_wait(answer)
                    if refusals.is_loading(answer) and time.monotonic() < loaded_by:
                        self._hold_back(max(asked or 0, _FIRST_WAIT_SECONDS), failure)
                        tries -= 1
                        continue
            if not may_pass or failure.codes & self._final_codes:
                raise failure
            if tries > self._settings.retries:
                raise _with_line(failure, f"It was tried {tries} times.") if tries > 1 else failure
            if asked is not None:
                self._hold_back(asked, failure)
            backoff = min(_FIRST_WAIT_SECONDS * 2 ** (tries - 1), LONGEST_WAIT_SECONDS)
            resume = time.monotonic() + (backoff if asked is None else 0)
            with self._lock:
                self.retried += 1

    def _hold_back(self, seconds: float, failure: ServiceError) -> None:
        """A rate limit is the client's, so its other requests wait too."""
        if seconds > LONGEST_WAIT_SECONDS:
            raise _with_line(
                failure,
                f"It asks for a wait of {seconds:,.0f} s, and the limit is "
                f"{LONGEST_WAIT_SECONDS} s. Try again later.",
            )
        with self._lock:
            self._not_before = max(self._not_before, time.monotonic() + seconds)

    def _wait_until(self, moment: float) -> None:
        while True:
            self._watch()
            if (left := max(moment, self._not_before) - time.monotonic()) <= 0:
                return
            time.sleep(min(left, WATCH_SECONDS))

    def _watch(self) -> None:
        stop = getattr(self._thread, "stop", None)
        if stop is None:
            self._progress(0, None, self._waiting())
        elif stop.is_set():
            raise CancelledError

    def _waiting(self) -> str:
        return "waiting, as the server asked" if time.monotonic() < self._not_before else ""

    def _parsed(self, url: str, answer: Answer) -> Any:
        if len(answer.body) > ANSWER_BYTES:
            problem = f"{url} answered with more than {ANSWER_BYTES // 2**20} MB"
            raise ServiceError(problem, answer.status)
        try:
            return json.loads(answer.body)
        except (ValueError, RecursionError):
            said = self._quoted(answer.body.decode(errors="replace"))
            problem = f"{url} did not answer with JSON: {said or 'its answer is empty'}"
            raise ServiceError(problem, answer.status, said) from None

    def _refusal(self, url: str, answer: Answer) -> ServiceError:
        said = self._quoted(refusals.message(answer.body))
        message = f"{url} answered with status {answer.status}" + (f": {said}" if said else "")
        if 300 <= answer.status < 400 and "Location" in answer.headers:
            target = self._quoted(answer.headers["Location"])
            message += f"\nIt redirects to {target}. No redirect is followed: correct `address`."
        elif answer.status in (401, 403):
            variable = self._settings.key_variable
            advice = "No key was sent: name its environment variable with --set key_variable=NAME."
            message += f"\nThe key came from {variable}." if variable else f"\n{advice}"
        return ServiceError(message, answer.status, said, refusals.codes(answer.body))

    def _trouble(self, error: Exception) -> str:
        # urllib3 counts a refused connection among its timeouts.
        if isinstance(error, exceptions.NewConnectionError):
            return f"cannot be reached: {self._quoted(str(error.__cause__ or error))}"
        if isinstance(error, TimeoutError | exceptions.TimeoutError):
            return f"gave no answer in {self._settings.timeout:g} s (--set timeout=SECONDS)"
        if isinstance(error, exceptions.SSLError):
            return f"cannot be reached securely: {self._quoted(str(error))}"
        return f"gave no whole answer: {self._quoted(str(error))}"

    def _quoted(self, text: str) -> str:
        """The text, cut short. The key is masked first, or the cut could leave a part of it."""
        text = " ".join(self._key.masked(text).split(maxsplit=_MESSAGE_CHARACTERS))
        return text[:_MESSAGE_CHARACTERS] + "…" if len(text) > _MESSAGE_CHARACTERS else text


def _with_line(error: ServiceError, line: str) -> ServiceError:
    return ServiceError(f"{error}\n{line}", error.status, error.said, error.codes)
