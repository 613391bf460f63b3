"""`run-v3-agents` holds an unfinished episode of `tools`, and of each agent CLI.

Version 3 played each for a few decisions with `settings`, against the fake provider. The journal
of `tools` ends with a call, as after a kill. The CLIs' transcripts are left out.
"""

import shutil
from pathlib import Path

from tests.helpers import ONE_WORLD

RUN = Path(__file__).with_name("run-v3-agents")
SONNET, OPUS = "anthropic/claude-sonnet-4-5", "anthropic/claude-opus-4-7"
# Each scaffold, model and effort, with whether it is still the same agent.
AGENTS = {
    ("tools", "openai/fake", None): True,
    ("codex", "openai/gpt-5.5", None): True,
    ("codex", "openai/gpt-5.5", "high"): True,
    ("claude-code", SONNET, None): True,
    ("claude-code", OPUS, "high"): True,
    ("claude-code", SONNET, "high"): False,
    ("pi", "openai/gpt-5.5", "none"): False,
}


def settings(agent, url):
    own = dict(zip(("scaffold", "model", "reasoning_effort"), agent, strict=True))
    return ONE_WORLD | own | {"api_base": url, "price": "3,15", "out": "run", "max_cost": 100}


def copied():
    return shutil.copytree(RUN, Path("run"))
