"""The Inspect task `pitch2board/club`. Each sample is one episode, recorded in a run folder."""

import logging
import math
import time
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial, update_wrapper, wraps
from pathlib import Path
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessage, Model, ModelConfig, ModelOutput, ModelUsage, get_model
from inspect_ai.model._generate_config import active_generate_config
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import Tool, ToolDef, ToolError, ToolParams
from inspect_ai.util import LimitExceededError, store
from pydantic import TypeAdapter

from pitch2board.adapters.playing import play_episode
from pitch2board.agents.cli.meters import beside_cache
from pitch2board.agents.errors import OutageError, PromptTooLongError
from pitch2board.agents.mcp_tools import ACT_PARAMETERS, DESCRIPTIONS, GameTools
from pitch2board.agents.models.provider import FrameworkProvider, ModelSettings, Provider
from pitch2board.agents.models.responses import FailedRequestError, finish_reason_of, providers_word
from pitch2board.agents.scaffolds import Scaffold, load_chat_scaffold
from pitch2board.analysis.reading import RunReader
from pitch2board.game.editions import edition_of, load_rules
from pitch2board.game.referee.referee import Referee
from pitch2board.game.text.prompts import Messages, briefing
from pitch2board.inputs import InputError
from pitch2board.journal.folder import RunFolder
from pitch2board.journal.lines import CUT_OFF, Call
from pitch2board.journal.manifest import VARIABLE, AgentCard, PlannedEpisode
from pitch2board.runs.entrants import model_card
from pitch2board.runs.solo import Venue
from pitch2board.runs.tracks import grid_of
from pitch2board.sim.spec import EpisodeSpec, fingerprint
from pitch2board.vocabulary import ObservationFormat

_MESSAGES = TypeAdapter(list[ChatMessage])
_ENDINGS = {"max_tokens": CUT_OFF, "model_length": CUT_OFF, "unknown": None}
# What the provider has returned to the current request: its outputs, each with its raw response.
_HEARD: ContextVar[list[tuple[Any, Any]]] = ContextVar("heard")

__all__ = ["club", "club_tools"]

_SEASON_MEANS = ("score", "expected_score", "z", "z_expected")
# Model settings left out of the fingerprint: they do not affect replies, and headers may hold keys.
_NOT_IDENTITY = {
    *("max_connections", "adaptive_connections", "max_retries", "timeout", "attempt_timeout"),
    *("stream_idle_timeout", "batch", "cache", "cache_prompt", "extra_headers"),
}
_METRICS = {"*": [mean(), stderr()]}
_WHERE = "pitch2board:where"  # the key, in a sample's store, of its run folder and episode
_ANEW = "give -T name=LABEL or -T out=RUN"
_HOW_TO_RESUME = (
    "The episode is unfinished, and its decisions are kept. To go on, evaluate the task again "
    "with the same arguments. eval_set needs a new log_dir for that, and a limit starts afresh."
)
_HOW_TO_PLAY = (
    "\n\n# How to play\n\nCall the tool observe to see the first decision. Then call act once for "
    "each decision, and go on until the observation says that the episode is over."
)


async def _send(
    model: Model, provider: Provider, state: TaskState, referee: Referee, messages: Messages
) -> Call:
    """Return the model's reply, and put the exchange in `state` for Inspect's log.

    Raises `FailedRequestError` if there is no reply. A reply that passes one of Inspect's limits
    has been paid for, so it is recorded with `referee` before the limit's error is raised.
    """
    sent = _MESSAGES.validate_python(messages)
    started, state.messages = time.monotonic(), sent
    _listen_to(model)
    heard: list[tuple[Any, Any]] = []
    _HEARD.set(heard)

    def as_call(output: ModelOutput) -> Call:
        state.output, response = output, heard[-1][1] if heard else None
        call = _as_call(output, response, provider, round(time.monotonic() - started, 3))
        return call.model_copy(update={"prompt_characters": sum(len(m.text) for m in sent)})

    try:
        call = as_call(await model.generate(sent))
    except LimitExceededError:
        if heard and isinstance(heard[-1][0], ModelOutput):
            with suppress(FailedRequestError):
                referee.record(as_call(heard[-1][0]))
        raise
    with suppress(LimitExceededError):  # a limit on messages; the next request raises it again
        state.messages = [*sent, state.output.message]
    return call


def _listen_to(model: Model) -> None:
    """Wrap the model's `generate`, so that each raw response is added to the list in `_HEARD`.

    Inspect reads an ending such as vLLM's `abort` as `unknown`, and keeps few raw responses.
    """
    if "generate" in vars(model.api):
        return
    generate = model.api.generate

    @wraps(generate)
    async def overheard(*arguments: Any, **keywords: Any) -> Any:
        result = await generate(*arguments, **keywords)
        output, exchange = result if isinstance(result, tuple) else (result, None)
        _HEARD.get([]).append((output, exchange and exchange.response))
        return result

    vars(model.api)["generate"] = overheard


def _as_call(output: ModelOutput, response: Any, provider: Provider, seconds: float) -> Call:
    counts = output.usage or ModelUsage()
    read, written = counts.input_tokens_cache_read, counts.input_tokens_cache_write
    usage = beside_cache(counts.input_tokens, read, written, counts.output_tokens)
    usage.reasoning_tokens = counts.reasoning_tokens or 0
    usage.cost_usd, usage.seconds = counts.total_cost, seconds
    if output.empty:
        raise FailedRequestError("the response has no choices", usage)
    # Inspect turns these two refusals of a request into outputs, which have no usage.
    if not usage.input_tokens and output.stop_reason in ("model_length", "content_filter"):
        cause = PromptTooLongError if output.stop_reason == "model_length" else OutageError
        raise FailedRequestError(output.completion, cause=cause)
    own_word = providers_word(((response or {}).get("choices") or [{}])[0])
    usual = _ENDINGS.get(output.stop_reason, output.stop_reason)
    called = "\n".join(
        f"{one.function}({one.arguments})" for one in output.message.tool_calls or ()
    )
    return Call(
        **dict(usage),
        reply=provider.storable(output.completion, in_play=True),
        tool_calls=provider.storable(called, in_play=True) or None,
        finish_reason=finish_reason_of(own_word, usual, usage),
        served_model=output.model,
        endpoint=provider.endpoint,
    )


@dataclass(frozen=True)
class _Run:
    venue: Venue
    name: str | None
    scaffold: Scaffold
    form: ObservationFormat
    was_finished: bool
    """Whether the run folder held episodes, and no unfinished one, when the task was built."""


class _Seat:
    """The episode of one Inspect sample.

    Its journal is opened on first use, when it is known whether the solver plays through tools.
    """

    def __init__(self, run: _Run, spec: EpisodeSpec, repeat: int) -> None:
        self.run, self.spec, self._repeat = run, spec, repeat
        self.opened = ExitStack()
        self.playing: Referee | None = None
        self._tools: GameTools | None = None

    def referee(self, through_tools: bool) -> Referee:
        run, model = self.run, get_model()
        params = model.config.model_dump(mode="json", exclude_none=True, exclude=_NOT_IDENTITY)
        identity = {"front": "inspect", "model": str(model), "params": params}
        card = model_card(run.scaffold, run.form, f"inspect/{model}", identity)
        if through_tools:
            identity["observation"] = run.form.value
            card = AgentCard(label=f"tools:{card.model}", kind="mcp", identity=identity)
        arguments = ModelConfig(model=str(model), args=model.model_args).model_dump(mode="json")
        own = {"label": run.name or card.label, "model_args": fingerprint(arguments["args"])}
        card = card.model_copy(update=own)
        # The settings of the task and of `eval`, and the solvers, are not in the model's `config`.
        config = active_generate_config().model_dump(
            mode="json", exclude_none=True, exclude=_NOT_IDENTITY
        )
        spans = (event for event in transcript().events if event.event == "span_begin")
        solvers = [span.name for span in spans if span.type in ("solver", "agent")]
        card.depends_on = {f"{VARIABLE}config": fingerprint(params | config)}
        card.depends_on |= {f"{VARIABLE}solver": fingerprint(solvers)} if through_tools else {}
        planned = PlannedEpisode(agent=card.label, spec=self.spec, repeat=self._repeat)
        store().set(_WHERE, {"run": str(run.venue.out), "episode": planned.id})
        self.playing = self.opened.enter_context(run.venue.episode(card, self.spec, self._repeat))
        return self.playing

    def tools(self) -> GameTools:
        if self._tools is None:
            referee = self.referee(through_tools=True)
            # A solver's arguments are not known, so another one may have played this episode.
            if referee.done:
                raise InputError(
                    f"{self.run.venue.out} already holds this episode under that name; {_ANEW}"
                )
            self._tools = GameTools(referee, self.run.scaffold.templates, self.run.form, True)
        return self._tools


_SEATS: dict[str, _Seat] = {}  # Inspect logs a sample's store, so that holds only a key to this


def _seat() -> _Seat:
    if (seat := _SEATS.get(store().get("pitch2board", ""))) is None:
        raise InputError("these tools work only in the task pitch2board/club")
    return seat


@task
def club(
    tier: str = "manager",
    edition: str | None = None,
    knowledge: str | None = None,
    control: str = "prematch",
    seasons: int = 1,
    world: str = "medium",
    scenario: str | list[str] = "all",
    seeds: int | str | list[int | str] = "42-49",
    scaffold: str = "stateless",
    observation: str = "text",
    name: str | None = None,
    out: str = "runs/inspect",
    salt: str | None = None,
    rules: str | None = None,
    calibration: str | None = None,
) -> Task:
    """Build the Inspect task for one configuration of the game, over several scenarios and seeds.

    The arguments are those of `p2b evaluate`. Each Inspect epoch is one repeat of an episode.
    """
    cell = {"tier": tier, "knowledge": knowledge, "control": control, "seasons": seasons}
    grid = grid_of(cell, {"world": world, "scenario": scenario, "seeds": seeds})
    values, folder = load_rules(rules, edition), Path(str(out)).absolute()
    specs = grid.specs(1, edition_of(values))
    if len(specs) != len(grid.scenario) * len(grid.seeds):
        raise InputError("a task has one setting, since its scores are pooled; run each separately")
    calibration_file = Path(calibration) if calibration else None
    run = _Run(
        venue=Venue(folder, values, calibration_file, None if salt is None else str(salt)),
        name=None if name is None else str(name),
        scaffold=load_chat_scaffold(scaffold, edition_of(values)),
        form=ObservationFormat.parse(observation),
        was_finished=RunFolder(folder).manifest_path.exists()
        and bool(_reader_of(str(folder)).read().seasons["finished"].all()),
    )
    samples = [
        Sample(
            briefing(spec, values, run.scaffold.templates["briefing"]) + _HOW_TO_PLAY,
            id=f"{spec.scenario}-{spec.seed}",
            metadata=spec.model_dump(mode="json"),
        )
        for spec in specs
    ]

    @solver
    def take_seat() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            state.store.set("pitch2board", state.uuid)
            spec = EpisodeSpec.of(**state.metadata)
            _SEATS[state.uuid], state.tools = _Seat(run, spec, state.epoch - 1), club_tools()
            return state

        return solve

    async def leave_seat(state: TaskState) -> None:
        if seat := _SEATS.pop(state.uuid, None):
            seat.opened.close()
            if seat.playing and not seat.playing.done:
                logging.getLogger(__name__).warning(f"{state.sample_id}: {_HOW_TO_RESUME}")

    return Task(samples, take_seat(), one_call_a_decision(), leave_seat, club_scores())


def club_tools() -> list[Tool]:
    """Return the tools briefing, observe, act and score, to pass to an Inspect agent."""

    def tool_named(name: str) -> Tool:
        async def call(**kwargs: Any) -> str:  # Inspect passes any argument if this is `kwargs`
            tools = _seat().tools()
            text, is_error = tools.call(name, kwargs)
            if tools.failure:
                raise tools.failure
            if is_error:
                raise ToolError(text)
            return text

        schema = {"properties": ACT_PARAMETERS if name == "act" else {}}
        parameters = ToolParams.model_validate(schema | {"additionalProperties": True})
        return ToolDef(call, name, DESCRIPTIONS[name], parameters, max_output=0).as_tool()

    return list(map(tool_named, DESCRIPTIONS))


@solver
def one_call_a_decision() -> Solver:
    """Return a solver that calls the model afresh at each game decision, with no chat history.

    It resumes an unfinished episode from its journal, and never requests a recorded reply again.
    """

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        seat = _seat()
        run, referee = seat.run, seat.referee(through_tools=False)
        conversation = run.scaffold.conversation(seat.spec, run.venue.rules, run.form)
        provider = FrameworkProvider(str(model := get_model()), ModelSettings(), model.api.base_url)
        if referee.done:
            _refuse_if_played_elsewhere(run, referee, provider)
        send = partial(_send, model, provider, state, referee)
        state.messages = []  # the sample's input is for solvers that play through the tools
        await play_episode(provider, send, conversation, referee)
        return state

    return solve


def _refuse_if_played_elsewhere(run: _Run, referee: Referee, provider: Provider) -> None:
    """Raise `InputError` if a finished run was played at another server than `provider`'s.

    The two may serve different weights under one name. An unfinished run may change its server.
    """
    earlier = referee.latest_calls[-1].endpoint if referee.latest_calls else None
    if earlier not in (None, provider.endpoint) and run.was_finished:
        player = f"{provider.model} at {earlier}"
        raise InputError(f"{run.venue.out} holds this episode as played by {player}; {_ANEW}")


@scorer(metrics=_METRICS)
def club_scores() -> Scorer:
    """Return a scorer of an episode's league points and related measures, averaged over seasons.

    They match `p2b report`, and are NaN for an unfinished episode. The scorer reads the run folder,
    so it works during play and afterwards, as in `inspect score`.
    """

    async def score(state: TaskState, target: Target) -> Score:
        if where := state.store.get(_WHERE):
            seasons = _reader_of(where["run"]).read().seasons
            own = seasons[seasons["episode"] == where["episode"]]
            if own.empty:
                raise InputError(f"{where['run']} no longer holds the episode {where['episode']}")
            if own["finished"].all():
                figures = {name: float(own[name].mean()) for name in _SEASON_MEANS}
                figures["skip_rate"] = own["skipped"].sum() / own["decisions"].sum()
                known = {"episode": where["episode"], "digest": own["digest"].iloc[-1]}
                return Score(value=figures | {"finished": 1}, metadata=known)
        unknown = dict.fromkeys((*_SEASON_MEANS, "skip_rate"), math.nan)
        return Score(value=unknown | {"finished": 0}, explanation=_HOW_TO_RESUME)

    return score


@cache
def _reader_of(run: str) -> RunReader:
    return RunReader([run], participants=True)


# A log names its scorer without the package, and `inspect score` looks up that bare name. Inspect
# adds no package to the name of a function whose module it cannot find.
_bare = update_wrapper(partial(club_scores), club_scores)
_bare.__module__ = ""
scorer(metrics=_METRICS, name="club_scores")(_bare)
