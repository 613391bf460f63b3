"""What the fork server loads once, so that no process forked from it has to."""

import gc
from importlib import import_module

from pitch2board import Episode, render
from pitch2board.agents.models.catalogue import count_tokens
from pitch2board.game.actions import CONTINUE
from pitch2board.game.compiling import EVERY_ENTRY
from pitch2board.runs import runner
from pitch2board.sim.jit.ahead import is_missing, signature_of
from tests import shared_play

for name in "cli terminal web.playing web.study api web.viewer board.server".split():
    import_module(f"pitch2board.apps.{name}")
for name in "training agents.mcp_server envs".split():
    import_module(f"pitch2board.{name}")
for name in (
    "openai.resources",
    "matplotlib.backends.backend_agg",
    "inspect_ai._cli.main",
    "inspect_ai.agent._acp.server",
    "inspect_ai.model._providers.openai_compatible",
    "fastapi",
    "distributed",
    "tests.forks",
):
    import_module(name)
runner.play_episode = shared_play.play_or_copy
count_tokens([])  # loads litellm, and its tokenizer
import_module("litellm.llms.custom_httpx.http_handler").get_ssl_configuration()
for entry in EVERY_ENTRY:
    if not is_missing(entry):
        entry.compile(signature_of(entry))
if not any(map(is_missing, EVERY_ENTRY)):
    # The first decision of a process builds numba's record types and pydantic's validators.
    for edition in ("classic", "fog"):
        game = Episode("coach", world="compact", edition=edition)
        render(game.observe())
        game.play(CONTINUE, CONTINUE)
gc.freeze()
