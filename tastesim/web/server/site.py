"""What all requests share: the database, the writers' queue, jobs, uploads and streams."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, TypeVar, cast

from anyio import CapacityLimiter, from_thread, to_thread
from fastapi import Depends, Request, Response
from starlette.types import Receive, Scope, Send

from tastesim.database import Database
from tastesim.errors import UnavailableError
from tastesim.formats import Write
from tastesim.results import Change
from tastesim.web.server.jobs import Jobs, learn
from tastesim.web.server.permissions import GuestReads, GuestWrites
from tastesim.web.server.uploads import Uploads
from tastesim.web.server.visitors import ServerConfig, Visitor, current_visitor

Result = TypeVar("Result")
WRITE_WAIT_SECONDS = 10.0


class Site:
    def __init__(self, db: Database, config: ServerConfig) -> None:
        self.db, self.config, self.read_only = db, config, db.read_only
        # Where the database takes no writes, sessions last as long as the server.
        self.session_store = db
        if self.read_only and config.tokens:
            self.session_store = Database(config.folder / "sessions.db", create=True)
        self.jobs, self.uploads = Jobs(config.folder), Uploads(config.folder)
        self.streams = CapacityLimiter(4)
        self._turn, self._writer = asyncio.Lock(), CapacityLimiter(1)

    async def write(self, change: Callable[[Database], Result]) -> Result:
        """Make a change as the request's sender: a guest can reach only their own person."""
        visitor = current_visitor.get()
        db = self.db if visitor.is_host else cast(Database, GuestWrites(self.db, visitor))
        return await self.in_turn(partial(change, db))

    async def forget(self, user: str, **options: Any) -> Change:
        change = await self.write(lambda db: db.forget(user=user, **options))
        if change.changed:
            await self.clear_uploads()
        return change

    async def clear_uploads(self) -> None:
        """Remove the uploads and the import's report, which may hold names that were erased."""
        await to_thread.run_sync(self.uploads.clear)
        await to_thread.run_sync(self.jobs.forget, "import")

    async def in_turn(self, write: Callable[[], Result]) -> Result:
        """Run one write at a time. Waiting writers hold no thread, so readers never lack one."""
        try:
            async with asyncio.timeout(WRITE_WAIT_SECONDS):
                await self._turn.acquire()
        except TimeoutError:
            raise UnavailableError(
                "The database is busy with other writes, so nothing was changed.", "Try again."
            ) from None
        try:
            return await to_thread.run_sync(write, limiter=self._writer)
        finally:
            self._turn.release()

    def learn(self, method: str, /, **options: Any) -> Future[Any]:
        """Start train, evaluate or tune. The job notes how many changes its data has seen."""
        work = partial(learn, self.db, method, options)
        return self.jobs.start(method, work, self.db.state().changes)

    def close(self) -> None:
        self.jobs.close()
        if self.session_store is not self.db:
            self.session_store.close()


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def _site(request: Request) -> Site:  # async, or FastAPI would call it in a thread
    return site_of(request)


async def database_of(request: Request) -> Database:
    """What the request's sender may read from. Any route that is open to guests must use this."""
    db, visitor = site_of(request).db, current_visitor.get()
    return db if visitor.sees_others else cast(Database, GuestReads(db, visitor))


async def _visitor() -> Visitor:
    return current_visitor.get()


TheVisitor = Annotated[Visitor, Depends(_visitor)]
TheSite = Annotated[Site, Depends(_site)]
TheDatabase = Annotated[Database, Depends(database_of)]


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
