"""What all requests share."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Annotated, Any, TypeVar, cast

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request

from tastesim.database import Database
from tastesim.errors import UnavailableError
from tastesim.results import Change
from tastesim.web.server import worker
from tastesim.web.server.config import ServerConfig
from tastesim.web.server.jobs import Jobs
from tastesim.web.server.permissions import GuestWrites
from tastesim.web.server.uploads import Uploads
from tastesim.web.server.visitors import Visitor, current_visitor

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
        """Erase a name, with the uploads and the import's report, any of which may hold it."""
        change = await self.write(lambda db: db.forget(user, **options))
        if change.changed:
            await to_thread.run_sync(self.uploads.clear)
            await to_thread.run_sync(self.jobs.forget, "import")
        return change

    async def in_turn(self, write: Callable[[], Result]) -> Result:
        """Writers queue here and not in threads, which are left to the readers."""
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
        work = partial(worker.learn, self.db, method, options)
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


async def _database(request: Request) -> Database:
    return site_of(request).db


async def _visitor() -> Visitor:
    return current_visitor.get()


TheVisitor = Annotated[Visitor, Depends(_visitor)]
TheSite = Annotated[Site, Depends(_site)]
TheDatabase = Annotated[Database, Depends(_database)]
