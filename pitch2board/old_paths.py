"""Import paths that earlier releases offered, or wrote into pickles, and that have since moved."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "pitch2board.analysis.report": "pitch2board.reports",
    "pitch2board.evaluation": "pitch2board.api",
    "pitch2board.evaluation.bulk": "pitch2board.calibrating.bulk",
    "pitch2board.evaluation.calibration": "pitch2board.calibrating.calibration",
    "pitch2board.evaluation.forecast": "pitch2board.planning.forecast",
    "pitch2board.evaluation.jobs": "pitch2board.planning.jobs",
    "pitch2board.evaluation.tracks": "pitch2board.planning.tracks",
    "pitch2board.evaluation.verification": "pitch2board.review.verification",
    "pitch2board.settings.vocabulary": "pitch2board.basics.vocabulary",
}


class _Forwarder:
    """An import hook that makes each old module from the names of the new one."""

    def find_spec(self, name: str, *search: Any) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if name in MOVED else None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        names = vars(import_module(MOVED[module.__name__]))
        vars(module).update({name: names[name] for name in names if not name.startswith("_")})


def forward_old_paths() -> None:
    sys.meta_path.insert(0, _Forwarder())
