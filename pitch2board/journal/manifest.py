"""A run's `manifest.json`: its agents, token prices, episodes and rules. It holds no secrets."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from pitch2board import vocabulary
from pitch2board.inputs import InputError, Lasting, Written, unknown
from pitch2board.output import counted
from pitch2board.sim.spec import EpisodeSpec, fingerprint
from pitch2board.vocabulary import ObservationFormat, Scenario, Tier, WorldSize

if TYPE_CHECKING:
    from pitch2board.journal.lines import Charge

FORMAT = 1
FEWEST_SEEDS = 3
# The names of an agent's dependencies that are not files.
VARIABLE, REQUEST = "variable ", "way of passing on the model's settings"
_ID_DIGITS = 10
_PER_MILLION = 1e-6
Rate = Annotated[float, Field(ge=0)]
CellKey = tuple[str, EpisodeSpec]  # an agent's label, and a setting


class Usage(BaseModel):
    input_tokens: int = 0
    """All input tokens, including those read from or written to the prompt cache."""
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    """All output tokens, including reasoning tokens."""
    reasoning_tokens: int = 0
    cost_usd: float | None = None
    """The cost in dollars, or null if it is unknown."""
    seconds: float = 0.0


TOKEN_COUNTS = [name for name in Usage.model_fields if name.endswith("_tokens")]


def total_tokens(usages: Iterable[Usage]) -> Usage:
    each = list(usages)
    return Usage(**{name: sum(getattr(usage, name) for usage in each) for name in TOKEN_COUNTS})


class Price(Written):
    """A model's rates in dollars per million tokens. The cache rates default to the input rate."""

    input: Rate
    output: Rate
    cached_input: Rate | None = None
    cache_write: Rate | None = None

    def cost(self, usage: Usage) -> float:
        total = usage.input_tokens * self.input + usage.output_tokens * self.output
        for tokens, rate in (
            (usage.cached_tokens, self.cached_input),
            (usage.cache_write_tokens, self.cache_write),
        ):
            total += 0.0 if rate is None else tokens * (rate - self.input)
        return total * _PER_MILLION


def total_cost(costs: Iterable[float | None]) -> float | None:
    """The sum in dollars, or None if any cost is unknown."""
    costs = list(costs)
    return None if None in costs else sum(filter(None, costs), 0.0)


def setting_in(spec: EpisodeSpec) -> EpisodeSpec:
    """Return `spec` with a dummy scenario and seed, to group episodes that differ only in those."""
    return spec.model_copy(update={"scenario": Scenario.CRISIS, "seed": 0})


class StoppingRule(BaseModel):
    """A rule to play more seeds until an agent's lead over others has a narrow enough 95% CI."""

    model_config = ConfigDict(frozen=True)

    agent: str
    setting: EpisodeSpec
    """The tier, seasons and so on that the rule covers. Its scenario and seed are placeholders."""
    points: float
    """Play stops once the gap's 95% CI is within ± this many expected points a season."""
    against: tuple[str, ...]
    """The agents to whom the gaps are measured."""
    seeds: tuple[int, ...]
    """All the seeds that may be played, in order."""
    scenarios: tuple[Scenario, ...]
    repeats: int
    least: int = FEWEST_SEEDS
    """How many seeds are played whatever the gaps. It covers any begun before the rule was set."""

    @property
    def cell(self) -> CellKey:
        return self.agent, self.setting

    def is_start_of(self, other: Self) -> bool:
        """Whether `other` is the same rule, on these seeds and perhaps more after them."""
        as_short = {"seeds": other.seeds[: len(self.seeds)], "least": self.least}
        return self == other.model_copy(update=as_short)

    def specs_of(self, seed: int) -> list[EpisodeSpec]:
        return [
            self.setting.model_copy(update={"scenario": scenario, "seed": seed})
            for scenario in self.scenarios
        ]


class AgentCard(Lasting):
    """An agent's entry in the manifest: its label, and in `identity` all that affects its play."""

    model_config = ConfigDict(extra="allow")

    label: str
    kind: Literal["scripted", "python", "model", "class", "cli", "mcp", "person", "remote"]
    model: str | None = None
    scaffold: str | None = None
    privileged: bool = False
    """Whether the agent sees game state that is hidden from other agents."""
    identity: dict[str, Any]
    price: Price | None = None
    """The token price that the user most recently gave for this agent, if any."""
    prices: dict[str, Price] = Field(default_factory=dict)
    """The token price that the user gave for each of the agent's extra models."""
    earlier_prices: list[Price] | None = None
    """The prices that later ones replaced. None if some calls may have had a price that is not
    recorded: they were made with none given, or by version 3."""
    templates: dict[str, str] | None = None
    """A model agent's prompt templates, of which `identity` holds only a hash.

    None in runs made by pitch2board version 1.
    """

    model_args: str | None = None
    """A hash of an Inspect model's arguments. Version 2 kept none, so it is not in `identity`."""
    depends_on: dict[str, str] = Field(default_factory=dict)
    """The hash of each file or variable that the agent's own code uses, beyond its `identity`.

    They are found as the agent is loaded and played, so two cards are compared on those that
    both have.
    """
    unsandboxed: bool = False
    """Whether a user's CLI has played outside the sandbox, where it could read hidden facts."""

    def cost_of(self, charge: "Charge") -> float | None:
        """Return the cost of `charge` in dollars, or None if it is unknown.

        A charge that was recorded without a cost is priced at the agent's current price.
        """
        price = self.prices.get(charge.model) if charge.model else self.price
        if charge.cost_usd is None and price and charge.input_tokens:
            return price.cost(charge)
        return charge.cost_usd

    def differences_from(self, other: "AgentCard") -> list[str]:
        """Return the names of the options and files that differ between two records of an agent.

        `cli_version` is ignored if either has none, as when the CLI is not installed here.
        """
        ours, theirs = self.identity, other.identity
        keys = ours.keys() | theirs.keys()
        if None in (ours.get("cli_version"), theirs.get("cli_version")):
            keys -= {"cli_version"}
        changed = sorted(key for key in keys if ours.get(key) != theirs.get(key))
        if self.model_args and other.model_args and self.model_args != other.model_args:
            changed.append("model arguments")
        known = other.depends_on
        return changed + [
            name if name.startswith((VARIABLE, REQUEST)) else f"file {name}"
            for name, content in self.depends_on.items()
            if known.get(name, content) != content
        ]

    def prices_replaced_by(self, later: "AgentCard") -> list[Price | None]:
        changes = [(self.price, later.price)]
        changes += [(self.prices.get(name), price) for name, price in later.prices.items()]
        return [old for old, new in changes if new not in (None, old)]

    def joined_with(self, later: "AgentCard") -> "AgentCard":
        """Return this agent's record, updated with the token prices and file hashes in `later`."""
        replaced = self.prices_replaced_by(later)
        is_whole = self.earlier_prices is not None and None not in replaced
        update = {
            "price": later.price or self.price,
            "prices": self.prices | later.prices,
            "earlier_prices": [*(self.earlier_prices or ()), *replaced] if is_whole else None,
            "model_args": self.model_args or later.model_args,
            "templates": later.templates or self.templates,
            "depends_on": self.depends_on | later.depends_on,
            "unsandboxed": self.unsandboxed or later.unsandboxed,
        }
        return self.model_copy(update=update)

    @property
    def upgrade_note(self) -> str:
        """Extra error text for an agent CLI's run from pitch2board 3 that cannot resume, or ""."""
        if self.kind != "cli" or not self.identity.get("cli_version") or REQUEST in self.depends_on:
            return ""
        return (
            ". Pi, and Claude Code with some efforts, now ask for other thinking and limits than "
            "in version 3, and so are other agents. To finish the old one, use pitch2board 3.0.0"
        )

    @property
    def form(self) -> ObservationFormat:
        return ObservationFormat(self.identity.get("observation", "text"))

    @property
    def is_paid(self) -> bool:
        """Whether the agent calls a language model through us, so that its spending is tracked."""
        return self.kind in ("model", "class", "cli")

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.identity)


class PlannedEpisode(Lasting):
    model_config = ConfigDict(frozen=True)

    agent: str
    spec: EpisodeSpec
    repeat: int = 0
    practice: int = 0
    """How many practice episodes have made the memory that the agent starts with."""
    practising: bool = False
    """Whether this is a practice episode, which is on a world of its own and is never scored."""

    @model_serializer(mode="wrap")
    def _with_practice_only_if_any(self, usual: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: x for name, x in usual(self).items() if x or not name.startswith("practi")}

    @property
    def is_learning(self) -> bool:
        """Whether the episode leaves a memory, as all practice does but the reference's."""
        return self.practising and self.agent != vocabulary.REFERENCE_POLICY

    def salt_from(self, salt: str) -> str:
        """Return the salt of this episode's world, given the run's.

        Each repeat practises on its own worlds. The hash keeps a private salt from the agent.
        """
        return fingerprint("practice", salt, self.repeat) if self.practising else salt

    def reference_beside(self, label: str = vocabulary.REFERENCE_POLICY) -> "PlannedEpisode":
        """Return the episode that the reference plays on the same world."""
        repeat = self.repeat if self.practising else 0
        return PlannedEpisode(
            agent=label, spec=self.spec, repeat=repeat, practising=self.practising
        )

    @property
    def id(self) -> str:
        """A short hash that identifies the episode. It is the same in every run and version."""
        return fingerprint(self.name)[:_ID_DIGITS]

    @property
    def name(self) -> str:
        """The episode's descriptive name, which is safe to use as a file name.

        It includes a hash of the agent's label, to tell apart labels that differ only in case or
        punctuation.
        """
        after = f"_after{self.practice}" if self.practice else ""
        suffix = "_practice" if self.practising else after
        return self._name_with(self.spec.scenario, self.spec.seed) + suffix

    @property
    def history(self) -> str:
        """A name for this agent, setting and repeat, whose episodes share one line of memories."""
        return self._name_with()

    def _name_with(self, *world: object) -> str:
        spec, label = self.spec, re.sub(r"[^a-z0-9]+", "-", self.agent.lower()).strip("-")[:48]
        cell = (spec.tier, spec.control, f"{spec.seasons}y", spec.world, *world)
        seat = spec.seats and f"seat{spec.seat}of{spec.seats}"
        parts = (label or "agent", fingerprint(self.agent)[:6], *cell, spec.knowledge, seat)
        return "_".join(str(part) for part in (*parts, f"r{self.repeat}") if part is not None)


def repeats_of(agent: str, repeats: int) -> range:
    """Return the repeat numbers that an agent plays. The deterministic baseline plays only one."""
    return range(1 if agent == vocabulary.REFERENCE_POLICY else repeats)


class Arena(BaseModel):
    """A multi-agent run's agents, and the number of clubs (`seats`) they manage in each league."""

    model_config = ConfigDict(frozen=True)

    seats: int
    field: tuple[str, ...] = Field(min_length=1)
    """The agents' labels. Play r of a world gives seat i to agent (i + r) mod their number."""

    def __str__(self) -> str:
        return f"an arena of {counted(self.seats, 'seat')} for {', '.join(self.field)}"


class CalibrationRow(BaseModel):
    """The mean and standard deviation of the baseline policy's results, for computing z-scores.

    There is one row for each world size, scenario, tier and season.
    """

    model_config = ConfigDict(frozen=True)

    world: WorldSize
    scenario: Scenario
    tier: Tier
    season: int
    mu: float
    sigma: float
    net_value_mu: float
    net_value_sigma: float
    squad_value_mu: float
    squad_value_sigma: float


class Clash(NamedTuple):
    """Why two runs' results would not be comparable, and what to do about adding to the run."""

    cause: str
    remedy: str = ", so use another --out"


class Manifest(Lasting, BaseModel):
    model_config = ConfigDict(extra="allow")  # keep fields that later versions add, on rewriting

    format: int = FORMAT
    edition: str = vocabulary.DEFAULT_EDITION
    salt_hash: str
    rules_fingerprint: str
    calibration_fingerprint: str
    salt: str | None = None
    """The secret behind a leaderboard attempt's worlds, published once the attempt has ended."""
    max_cost: float | None = None
    """The run's spending cap in dollars, if any. It applies until a command gives another."""
    comparisons: list[tuple[str, str]] = []
    """The pairs of agents whose comparison was declared with `--compare`."""
    compared_afterwards: bool = False
    """Whether one of those was declared when both of its agents had results in the run."""
    stopping: list[StoppingRule] = []
    """The rules of `--precision`. Episodes past a rule's stop are taken out of `episodes`."""
    stopped_by: dict[str, Literal["cap", "interrupt"]] = {}
    """What stopped the latest command that played each agent, if that command did not finish."""
    failed: list[str] = []
    """The ids of the episodes that had failed when their command was stopped."""
    arena: Arena | None = None
    """None in a run of the solo game."""
    agents: dict[str, AgentCard] = {}
    episodes: list[PlannedEpisode] = []
    """The episodes that are scored."""
    practice: list[PlannedEpisode] = []
    """The practice episodes, and the reference's on the same worlds."""
    calibration: list[CalibrationRow] = []
    rules: dict[str, Any]

    @model_validator(mode="after")
    def _knows_its_agents(self) -> Self:
        if strangers := {episode.agent for episode in self.every_episode} - self.agents.keys():
            raise ValueError(
                f"it plans episodes for {min(strangers)!r}, who is not among its agents"
            )
        seats = self.arena.seats if self.arena else None
        for spec in (episode.spec for episode in self.episodes):
            if spec.seats != seats or spec.seat not in (range(seats) if seats else (None,)):
                raise ValueError("it plans an episode with other seats than its arena has")
        if any(x.practising for x in self.episodes) or not all(x.practising for x in self.practice):
            raise ValueError("it mixes practice episodes with scored ones")
        return self

    @property
    def every_episode(self) -> list[PlannedEpisode]:
        return self.practice + self.episodes

    @property
    def practice_scenarios(self) -> list[Scenario]:
        """The scenario of each practice episode in turn, which is the same for every agent."""
        by_place = {x.practice: x.spec.scenario for x in self.practice if x.is_learning}
        return [by_place[place] for place in sorted(by_place)]

    @property
    def reference(self) -> str:
        """The label of the baseline agent, with whose score every other agent's is compared."""
        return vocabulary.ARENA_REFERENCE if self.arena else vocabulary.REFERENCE_POLICY

    def clash_with(self, other: "Manifest") -> Clash | None:
        """Return why the two manifests' results would not be comparable, or None if they would."""
        if self.arena != other.arena:
            ours, theirs = (each.arena or "of the solo game" for each in (self, other))
            return Clash(
                f"it is {ours}, and this is {theirs}; a score depends on who else is playing"
            )
        if self.edition != other.edition:
            return Clash(
                f"it is of the {self.edition} edition, and this of {other.edition}",
                f"; give --edition {self.edition}, or use another --out",
            )
        for name in ("salt_hash", "rules_fingerprint", "calibration_fingerprint"):
            if getattr(self, name) != getattr(other, name):
                cause = f"the {name.split('_')[0]} is not the same"
                return Clash(cause, "; restore it, or use another --out")
        for label in sorted(self.agents.keys() & other.agents.keys()):
            if changed := self.agents[label].differences_from(other.agents[label]):
                return Clash(
                    f"the agent {label!r} differs in its {' and '.join(changed)}",
                    "; restore it, use another --out, or give the changed agent a new name, with "
                    "--policy NEW=..., --model NEW=... or --scaffold NEW=... (in Inspect, "
                    f"-T name=NEW){self.agents[label].upgrade_note}",
                )
        turns = zip(self.practice_scenarios, other.practice_scenarios, strict=False)
        if any(ours != theirs for ours, theirs in turns):
            taken = ",".join(dict.fromkeys(self.practice_scenarios))
            return Clash(f"its practice took the scenarios {taken} in turn, and this takes others")
        return None

    def joined_with(self, other: "Manifest") -> "Manifest":
        """Return both manifests merged, with no episode twice. Check `clash_with` first."""
        agents = dict(self.agents)
        for label, card in other.agents.items():
            agents[label] = agents.get(label, card).joined_with(card)
        update = {
            "agents": agents,
            "episodes": list(dict.fromkeys(self.episodes + other.episodes)),
            "practice": list(dict.fromkeys(self.practice + other.practice)),
            "calibration": list(dict.fromkeys(self.calibration + other.calibration)),
            "comparisons": list(dict.fromkeys(self.comparisons + other.comparisons)),
            "compared_afterwards": self.compared_afterwards or other.compared_afterwards,
            "stopping": list({rule.cell: rule for rule in self.stopping + other.stopping}.values()),
            "stopped_by": self.stopped_by | other.stopped_by,
            "failed": list(dict.fromkeys(self.failed + other.failed)),
        }
        return self.model_copy(update=update)

    def without(self, label: str) -> "Manifest":
        update = {
            "agents": {name: card for name, card in self.agents.items() if name != label},
            "episodes": [episode for episode in self.episodes if episode.agent != label],
            "practice": [episode for episode in self.practice if episode.agent != label],
            "comparisons": [pair for pair in self.comparisons if label not in pair],
            "stopping": [
                rule for rule in self.stopping if label not in (rule.agent, *rule.against)
            ],
        }
        return self.model_copy(update=update)

    def label_of(self, given: str) -> str:
        """Return the label of the one agent whose label, model, scaffold or effort is `given`.

        Raises `InputError` if no agent matches, or several do.
        """
        found = [given] if given in self.agents else []
        found = found or [
            label
            for label, card in self.agents.items()
            if given.lower() in (label.lower(), (card.model or "").lower())
        ]
        found = found or [x for x, card in self.agents.items() if given == card.scaffold]
        found = found or [label for label in self.agents if label.endswith(f"[{given}]")]
        if len(found) > 1:
            raise InputError(f"{given!r} could be {' or '.join(found)}; give the whole label")
        if not found:
            raise unknown("agent", given, self.agents)
        return found[0]

    def pairs_named(self, pairs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        """Resolve pairs of agent names to full labels, without duplicates. Raises at a bad name."""
        found: dict[frozenset[str], tuple[str, str]] = {}
        for first, second in pairs:
            labels = self.label_of(first), self.label_of(second)
            if labels[0] == labels[1]:
                raise InputError(f"a comparison needs two agents, but {first} is named twice")
            found.setdefault(frozenset(labels), labels)
        return list(found.values())


def salt_hash(salt: str) -> str:
    return fingerprint("salt", salt)
