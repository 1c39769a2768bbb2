"""A response that is sent while it is written."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress

from anyio import from_thread, to_thread
from fastapi import Request, Response
from starlette.types import Receive, Scope, Send

from tastesim.formats import Write
from tastesim.web.server.site import site_of

STALLED_SECONDS = 60


class _AbandonedError(Exception):
    """Nobody reads the response any more."""


class Streamed(Response):
    """Runs `produce` in a thread. An error before its first write is an ordinary error response.

    After a later one the connection is cut, so that a part never passes for the whole.
    """

    def __init__(
        self,
        produce: Callable[[Write], object],
        media_type: str,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(headers=headers, media_type=media_type)
        del self.headers["content-length"]
        self.produce, self.started = produce, False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        site = site_of(request)

        async def pass_on(text: str, more: bool = True) -> None:
            if await request.is_disconnected() or (self.started and site.jobs.stopping.is_set()):
                raise _AbandonedError
            if not self.started:
                self.started = True
                start = {"type": "http.response.start", "status": 200}
                await send({**start, "headers": self.raw_headers})
            try:
                async with asyncio.timeout(STALLED_SECONDS):
                    body = {"type": "http.response.body", "body": text.encode()}
                    await send({**body, "more_body": more})
            except TimeoutError:
                raise _AbandonedError from None

        with suppress(_AbandonedError):
            await to_thread.run_sync(
                self.produce, lambda text: from_thread.run(pass_on, text), limiter=site.streams
            )
            await pass_on("", more=False)
