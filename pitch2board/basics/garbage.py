"""Running the garbage collector less often, in processes that pitch2board itself starts.

Imports create many objects and little garbage, so frequent collections waste time.
"""

import atexit
import gc

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # Python's default of 700 slows start-up


def collect_seldom() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # skips the full collection at exit
