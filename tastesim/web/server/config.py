"""What the processes of one server have in common."""

import ipaddress
import secrets
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from tastesim.errors import InputError

Role = Literal["host", "guest"]
VARIABLES: dict[Role, str] = {"host": "TASTESIM_TOKEN", "guest": "TASTESIM_GUEST_TOKEN"}


@dataclass(frozen=True)
class ServerConfig:
    """Made once, and handed to each worker."""

    address: str  # the one that the server listens on
    folder: Path  # for jobs and uploads; only this account can read it
    tokens: dict[Role, str]  # both, or none where only this machine can connect
    made: frozenset[Role]  # whose token was made at this start, and not given

    def links(self, url: str, *, reveal: bool = True) -> dict[Role, str]:
        """The links that sign in. Without `reveal`, a given token stands as its variable."""
        return {
            role: sign_in_link(url, token)
            if reveal or role in self.made
            else f"{url}#token=${VARIABLES[role]}"
            for role, token in self.tokens.items()
        }


def sign_in_link(url: str, token: str) -> str:
    return f"{url}#token={quote(token, safe='')}"  # no server or log sees what follows a #


@contextmanager
def server_config(address: str, environment: Mapping[str, str]) -> Iterator[ServerConfig]:
    given = {role: environment.get(name, "").strip() for role, name in VARIABLES.items()}
    if given["host"] and given["host"] == given["guest"]:
        raise InputError(
            "TASTESIM_TOKEN and TASTESIM_GUEST_TOKEN are equal, which would make every guest "
            "the host.",
            "Change one of them.",
        )
    tokens: dict[Role, str] = {}
    if any(given.values()) or not ipaddress.ip_address(address).is_loopback:
        tokens = {role: token or secrets.token_urlsafe(18) for role, token in given.items()}
    with tempfile.TemporaryDirectory(prefix="tastesim-", ignore_cleanup_errors=True) as folder:
        made = frozenset(role for role in tokens if not given[role])
        yield ServerConfig(address, Path(folder), tokens, made)
