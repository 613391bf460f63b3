"""Letting other processes of this command call an object's methods, through `multiprocessing`."""

import os
import sys
import threading
import uuid
from functools import cache
from multiprocessing.managers import BaseManager
from typing import Any, TypeVar, cast

T = TypeVar("T")
_OFFERED: dict[int, object] = {}


class _Manager(BaseManager):
    pass


_Manager.register("take", _OFFERED.pop)


def shared(thing: T) -> T:
    """A picklable proxy for the public methods of `thing`, which stays in this process.

    Each calling thread is served by a thread of its own. `thing` is served while a proxy is alive.
    """
    _OFFERED[id(thing)] = thing
    return cast(T, _manager(os.getpid()).take(id(thing)))


@cache
def _manager(process: int) -> Any:
    """One server for each process. It answers only those who have this command's secret key."""
    # An abstract socket leaves no file behind when a worker is killed.
    address = f"\0p2b-{uuid.uuid4().hex}" if sys.platform == "linux" else None
    server = _Manager(address).get_server()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    manager = _Manager(server.address)
    manager.connect()
    return manager
