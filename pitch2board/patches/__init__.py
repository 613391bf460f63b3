"""Speed-ups that rely on private parts of numba, pydantic and litellm.

Each module has an `apply` function, which first checks the private parts that it needs. If a
library has changed them, the patch stays off and the caller uses the library's public interface.
No result depends on a patch. `P2B_UNPATCHED=1` switches all of them off.
"""

import logging
import os
from importlib import import_module
from typing import Any

_FAILED: set[str] = set()


def are_wanted() -> bool:
    return os.environ.get("P2B_UNPATCHED", "") in ("", "0")


def apply_patch(name: str, *arguments: Any) -> Any:
    """Return what `apply` of the module `name` returns, or None if that patch is off."""
    if not are_wanted() or name in _FAILED:
        return None
    try:
        return import_module(f"{__name__}.{name}").apply(*arguments)
    except Exception as error:  # a changed library can fail in any way
        _FAILED.add(name)
        logging.getLogger("pitch2board").warning(
            f"The speed-up {name} does not fit the installed library, and is off. "
            f"Results are the same. ({type(error).__name__}: {str(error)[:200]})"
        )
        return None
