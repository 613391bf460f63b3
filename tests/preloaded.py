"""What the fork server loads once, so that no process forked from it has to."""

import gc
from importlib import import_module

from pitch2board.jit.ahead import is_missing, signature_of
from pitch2board.planning.compiling import EVERY_ENTRY
from pitch2board.running import runner
from pitch2board.scaffolds.models.catalogue import count_tokens
from tests import shared_play

for name in "cli cli.playing api web.viewer training scaffolds.mcp.server envs".split():
    import_module(f"pitch2board.{name}")
for name in (
    "openai.resources",
    "matplotlib.backends.backend_agg",
    "inspect_ai._cli.main",
    "distributed",
    "tests.forks",
):
    import_module(name)
runner.play_episode = shared_play.play_or_copy
count_tokens([])  # loads litellm, and its tokenizer
for entry in EVERY_ENTRY:
    if not is_missing(entry):
        entry.compile(signature_of(entry))
gc.freeze()
