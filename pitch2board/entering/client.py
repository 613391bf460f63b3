"""Speaking to a board. Every request may be sent twice, so a lost reply is asked for again."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import TypeVar

import httpx
import tenacity
from pydantic import BaseModel, ValidationError

from pitch2board.basics.errors import InputError
from pitch2board.basics.printable import single_line
from pitch2board.entering.wire import VERSION, VERSION_HEADER
from pitch2board.scaffolds.errors import OutageError, is_lasting
from pitch2board.scaffolds.keys import as_meant

Reply = TypeVar("Reply", bound=BaseModel)
PATIENCE_SECONDS = 120  # for a board that is away or busy


class _PassingError(Exception):
    """The board did not answer, or asked us to wait."""


@cache
def _http(process: int) -> httpx.Client:
    return httpx.Client(timeout=60, limits=httpx.Limits(max_connections=None))


@dataclass(frozen=True)
class BoardClient:
    url: str
    token: str = field(repr=False)

    @classmethod
    def of(cls, url: str) -> "BoardClient":
        if not url.strip().lower().startswith(("http://", "https://")):
            raise InputError(f"a board's address starts with http:// or https://, not {url!r:.60}")
        token = as_meant(os.environ.get("P2B_TOKEN", ""))
        if not (token.isascii() and token.isprintable()):
            raise InputError("P2B_TOKEN holds characters that no token has")
        return cls(url.strip().removesuffix("index.html").rstrip("/"), token)

    def ask(
        self,
        reply: type[Reply],
        path: str,
        body: BaseModel | None = None,
        pause: Callable[[float], None] = time.sleep,
        patience: float = PATIENCE_SECONDS,
    ) -> Reply:
        """Return the board's reply. Raises `InputError` if it refuses, `OutageError` if away."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_PassingError),
            wait=tenacity.wait_random_exponential(multiplier=0.1, max=5),
            stop=tenacity.stop_after_delay(patience),
            sleep=pause,
            reraise=True,
        )
        try:
            return reply.model_validate_json(retrying(self._send, path, body))
        except _PassingError as error:
            raise OutageError(f"the board at {self.url} does not answer: {error}") from None
        except ValidationError:
            raise self._not_a_board() from None

    def _not_a_board(self) -> InputError:
        return InputError(
            f"{self.url} does not answer as a board's server does. It may be a static copy of "
            "the site, so ask the host for the server's address"
        )

    def _send(self, path: str, body: BaseModel | None) -> bytes:
        headers = {VERSION_HEADER: VERSION, "content-type": "application/json"}
        if self.token and path != "terms":  # which are asked for first, perhaps at a wrong address
            headers["authorization"] = f"Bearer {self.token}"
        try:
            response = _http(os.getpid()).request(
                "GET" if body is None else "POST",
                f"{self.url}/api/{path}",
                content=None if body is None else body.model_dump_json(),
                headers=headers,
            )
        except httpx.InvalidURL as error:
            raise InputError(f"{self.url!r:.80} is not an address: {error}") from None
        except httpx.RequestError as error:
            raise _PassingError(str(error) or type(error).__name__) from None
        if response.is_success:
            return response.content
        if moved := response.next_request:  # not followed, as the token would go where it points
            address = single_line(str(moved.url).removesuffix(f"/api/{path}"))[:200]
            raise InputError(f"{self.url} has moved to {address}; give --board that address")
        if not is_lasting(status := response.status_code):
            raise _PassingError(f"HTTP {status}")
        if path == "terms" and status != httpx.codes.BAD_REQUEST:
            raise self._not_a_board()
        is_text = response.headers.get("content-type", "").startswith("text/plain")
        said = single_line(response.text)[:300] if is_text else ""
        raise InputError(f"the board at {self.url} refuses: {said or f'HTTP {status}'}")
