"""For processes that are our own: imports leave many objects, and little garbage."""

import atexit
import gc

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # Python's own 700 slows every start


def collect_seldom() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or leaving would search them all again
