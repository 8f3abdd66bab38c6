"""What every request passes first: who sends it, its size and the time to send it."""

import asyncio
from contextlib import suppress

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stagewise.serving.guards.allowed_hosts import AllowedHosts
from stagewise.serving.guards.refusals import Refusal, error_response
from stagewise.support import limits

_LINGER_SECONDS = 5


class RequestLimits:
    """Refuses foreign, large and slow requests, and turns any exception into a response.

    uvicorn would log an exception's message, which may quote a text.
    Starlette's own limit on size does not say what the limit is, and has none on time.
    """

    def __init__(self, app: ASGIApp, hosts: AllowedHosts, max_body: int) -> None:
        self._app, self._hosts, self._max_body = app, hosts, max_body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            self._hosts.check(request)
            body = await self._body(request)
        except ClientDisconnect:
            return
        except Refusal as refusal:
            await _answer_early(error_response(scope["path"], refusal), receive, send)
            return
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        try:
            await self._app(scope, replay, send)
        except ClientDisconnect:
            pass
        except Exception as error:  # noqa: BLE001 - see above
            response = error_response(scope["path"], error)
            # These close a cycle through the request's future, which would keep its body in memory.
            error.__traceback__ = error.__context__ = error.__cause__ = None
            await response(scope, receive, send)

    async def _body(self, request: Request) -> bytes:
        self._check(len(request.scope["query_string"]), 414, "query")
        self._check(int(request.headers.get("content-length", 0)), 413, "body")
        if request.headers.get("content-encoding", "identity").lower() != "identity":
            raise Refusal(415, "Content-Encoding is not supported. Send the body uncompressed")
        body = bytearray()
        try:
            async with asyncio.timeout(limits.UPLOAD_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    self._check(len(body), 413, "body")
        except TimeoutError:
            raise Refusal(408, f"the body took over {limits.UPLOAD_SECONDS} seconds") from None
        return bytes(body)

    def _check(self, size: int, status: int, what: str) -> None:
        if size > self._max_body:
            raise Refusal(
                status,
                f"the {what} has over {self._max_body:,} bytes. Send the text in parts, "
                "or start the server with a larger --max-body",
            )


async def _answer_early(response: Response, receive: Receive, send: Send) -> None:
    """Many clients read only once they have sent everything, so the rest is taken and dropped."""
    headers = [*response.raw_headers, (b"connection", b"close")]
    await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with suppress(TimeoutError):
        async with asyncio.timeout(_LINGER_SECONDS):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})
