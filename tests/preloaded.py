"""What the fork server loads once, so that no process forked from it has to."""

import gc
from importlib import import_module

from openai.types.chat import ChatCompletion

from pitch2board import Episode, analysis, render
from pitch2board.agents.classes.hosting import _preload_litellm
from pitch2board.agents.models.catalogue import count_tokens
from pitch2board.game.actions import CONTINUE
from pitch2board.game.compiling import EVERY_ENTRY
from pitch2board.game.text.prompts import briefing
from pitch2board.reports import report
from pitch2board.runs.calibration import prepare_engine, read_calibration
from pitch2board.sim.jit.ahead import is_missing, signature_of
from tests import shared_play
from tests.fake_provider import completion
from tests.helpers import ROOT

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
shared_play.share()
count_tokens([])  # loads litellm, and its tokenizer
_preload_litellm()
ChatCompletion.construct(**completion({"messages": [], "model": ""}, "")).model_dump()
import_module("litellm.llms.custom_httpx.http_handler").get_ssl_configuration()
for entry in EVERY_ENTRY:
    if not is_missing(entry):
        entry.compile(signature_of(entry))
if not any(map(is_missing, EVERY_ENTRY)):
    # The first decision of a process builds numba's record types and pydantic's validators.
    for edition in ("classic", "fog", "campaign"):
        game = Episode("coach", world="compact", edition=edition)
        render(game.observe())
        game.play(CONTINUE, CONTINUE)
        briefing(game.spec, game.rules)
        prepare_engine(read_calibration(None, game.edition), game.rules)
report(analysis.load(ROOT / "tests/frozen/run-v3"))  # pandas and SciPy import much on first use
gc.freeze()
