"""An environment for the verifiers library: single decisions or episodes, on practice worlds."""

import asyncio
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal

import verifiers.v1 as vf
from openai import AsyncOpenAI
from pydantic import Field

from pitch2board.adapters.playing import play_episode, reply_to, send_by_openai
from pitch2board.agents.models.provider import FrameworkProvider, ModelSettings
from pitch2board.agents.scaffolds import load_chat_scaffold
from pitch2board.game.editions import edition_named
from pitch2board.game.futures.values import PENALTY
from pitch2board.game.referee.local_game import LocalGame
from pitch2board.game.referee.referee import Referee
from pitch2board.inputs import InputError
from pitch2board.journal.lines import CUT_OFF, Call
from pitch2board.runs.tracks import GRID_KEYS, grid_of
from pitch2board.sim.spec import PRACTICE_SALT, EpisodeSpec
from pitch2board.training import Advantage, practice_decisions
from pitch2board.training.prompts import USUAL_GRID, USUAL_KINDS
from pitch2board.vocabulary import FUTURES, ObservationFormat, Outcome

__all__ = ["ClubEnv", "ClubHarness", "ClubTaskset"]


class ClubTaskConfig(vf.TaskConfig):
    futures: int = FUTURES
    penalty: float = PENALTY
    """The points taken off a single decision's reward if the reply is unreadable or rejected."""
    priced: bool = True
    """Whether a deal's reward counts its fee and wages."""


class ClubConfig(vf.TasksetConfig):
    unit: Literal["decision", "episode"] = "decision"
    policy: str = "expert"
    """The built-in policy from whose episodes the single decisions are taken."""
    kinds: str = ",".join(USUAL_KINDS)
    edition: str = "classic"
    tier: str | None = None
    control: str | None = None
    knowledge: str | None = None
    seasons: int | None = None
    world: str | None = None
    scenario: str | None = None
    seeds: int | str | None = None
    scaffold: str = "stateless"
    observation: str = "text"
    task: ClubTaskConfig = Field(default_factory=ClubTaskConfig)


class ClubData(vf.TaskData):
    situation: str | None = None
    """Identifies a single decision. None in a whole-episode task, which uses the fields below."""
    spec: EpisodeSpec | None = None
    edition: str = "classic"
    scaffold: str = "stateless"
    observation: str = "text"


class ClubTask(vf.Task[ClubData, vf.State, ClubTaskConfig]):
    @vf.reward
    async def points(self, trace: vf.Trace) -> float:
        """Return the reward, in league points.

        For one decision it is the reply's gain over the default action. For an episode it is the
        expected points a season, with match luck averaged out.
        """
        if self.data.situation is None:
            if "digest" not in trace.info:
                raise InputError("the episode is unfinished; run it with ClubHarness and no limits")
            return float(trace.metrics["expected_score"])
        advantage = Advantage(self.config.futures, self.config.penalty, priced=self.config.priced)
        # A trace forgets endings such as `content_filter`, so our harness notes the ending itself.
        ending = CUT_OFF if trace.is_truncated else trace.info.get("finish_reason")
        reply = Call(reply=trace.last_reply, finish_reason=ending)
        return (await asyncio.to_thread(advantage.of, self.data.situation, [reply]))[0]


class ClubTaskset(vf.Taskset[ClubTask, ClubConfig]):
    def load(self) -> Iterator[ClubTask]:
        own = self.config
        grid = own.model_dump(include=set(GRID_KEYS), exclude_none=True)
        chat = {"scaffold": own.scaffold, "observation": own.observation}
        if own.unit == "decision":
            for row in practice_decisions(own.policy, kinds=own.kinds, **chat, **grid):
                data = ClubData(name=row["kind"], prompt=row["prompt"], situation=row["situation"])
                yield ClubTask(data, own.task)
        else:
            for spec in grid_of(USUAL_GRID, grid).specs(1, edition_named(own.edition)):
                name = f"{spec.tier}-{spec.scenario}-{spec.seed}"
                data = ClubData(name=name, prompt=name, spec=spec, edition=own.edition, **chat)
                yield ClubTask(data, own.task)


class ClubHarness(vf.Harness[vf.HarnessConfig]):
    """Plays a task with a call for each decision. Each fresh prompt is a branch of the trace."""

    APPENDS_SYSTEM_PROMPT = True
    EXECUTES_CODE = NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: Any,
        trace: vf.Trace,
        runtime: vf.Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: ClubData,
    ) -> vf.ProgramResult:
        model = FrameworkProvider(ctx.model, ModelSettings(), None)
        async with AsyncOpenAI(
            base_url=endpoint, api_key=secret, timeout=None, max_retries=0
        ) as client:
            send = partial(send_by_openai, model, client)
            if data.spec is None:
                prompt = [message.model_dump() for message in data.prompt]
                trace.info["finish_reason"] = (await reply_to(model, send, prompt)).finish_reason
                return vf.ProgramResult(0, "", "")
            edition, form = edition_named(data.edition), ObservationFormat.parse(data.observation)
            referee = Referee(LocalGame.of(data.spec, edition.rules, PRACTICE_SALT))
            scaffold = load_chat_scaffold(data.scaffold, edition)
            conversation = scaffold.conversation(data.spec, edition.rules, form)
            await play_episode(model, send, conversation, referee)
        seasons, outcomes = referee.seasons, [line.outcome for line in referee.decisions]
        trace.info["digest"] = referee.episode.digest
        for name in ("score", "expected_score"):
            trace.record_metric(name, sum(getattr(s, name) for s in seasons) / len(seasons))
        trace.record_metric("skip_rate", outcomes.count(Outcome.SKIPPED) / len(outcomes))
        return vf.ProgramResult(0, "", "")


class LocalAgent(vf.AgentConfig):
    runtime: vf.RuntimeConfig = vf.SubprocessConfig()
    """Where the agent runs. It is local, since the harness runs no program and needs no sandbox."""


class ClubEnvConfig(vf.EnvConfig):
    agent: LocalAgent = LocalAgent()


class ClubEnv(vf.Env[ClubEnvConfig]):
    async def run(self, task: ClubTask, agents: Any) -> None:
        await agents.agent.run(task)
