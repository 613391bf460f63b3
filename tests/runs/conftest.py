import os

import pytest

from tests import shared_play


@pytest.fixture(scope="module")
def scripts_played_once(tmp_path_factory):
    """Share the scripts' journals, as other folders do, in tests that are not about their play."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "journals"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(shared_play.VARIABLE, str(folder))
        patch.setattr("pitch2board.runs.runner.play_episode", shared_play.play_or_copy)
        yield
