"""What all requests share."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Annotated, Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request

from tastesim.database import Database
from tastesim.errors import UnavailableError
from tastesim.web.server import worker
from tastesim.web.server.config import ServerConfig
from tastesim.web.server.jobs import Jobs
from tastesim.web.server.uploads import Uploads

Result = TypeVar("Result")
WRITE_WAIT_SECONDS = 10.0


class Site:
    def __init__(self, db: Database, config: ServerConfig) -> None:
        self.db, self.config, self.read_only = db, config, db.store.read_only
        self.token = config.tokens.get("host")
        self.jobs, self.uploads = Jobs(config.folder), Uploads(config.folder)
        self.streams = CapacityLimiter(4)
        self._turn, self._writer = asyncio.Lock(), CapacityLimiter(1)

    async def write(self, change: Callable[[Database], Result]) -> Result:
        """Writers queue here and not in threads, which are left to the readers."""
        try:
            async with asyncio.timeout(WRITE_WAIT_SECONDS):
                await self._turn.acquire()
        except TimeoutError:
            raise UnavailableError(
                "The database is busy with other writes, so nothing was changed.", "Try again."
            ) from None
        try:
            return await to_thread.run_sync(change, self.db, limiter=self._writer)
        finally:
            self._turn.release()

    def learn(self, method: str, /, **options: Any) -> Future[Any]:
        """Start train, evaluate or tune."""
        return self.jobs.start(method, partial(worker.learn, self.db, method, options))

    def close(self) -> None:
        self.jobs.close()


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def _site(request: Request) -> Site:  # async, or FastAPI would call it in a thread
    return site_of(request)


async def _database(request: Request) -> Database:
    return site_of(request).db


TheSite = Annotated[Site, Depends(_site)]
TheDatabase = Annotated[Database, Depends(_database)]
