"""`Episode`: one agent playing one club, from its first decision to the end of its last season."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from pitch2board.game import messages
from pitch2board.game.actions import CONTINUE, Action, to_command
from pitch2board.game.editions import Edition, edition_of, load_rules
from pitch2board.game.messages import FOR_AGENTS, Voice
from pitch2board.game.names import date_of
from pitch2board.game.observation import Observation
from pitch2board.game.screen import Screen
from pitch2board.game.simulation import Appraisal, Simulation, outcome_of, season_results
from pitch2board.game.translation import allowed_names, to_observation
from pitch2board.journal.lines import Ruling, SeasonResult
from pitch2board.pickles import Portable
from pitch2board.sim.jit.records import Table, as_array
from pitch2board.sim.rules import Rules
from pitch2board.sim.seat.state import Command, Effect
from pitch2board.sim.spec import PRACTICE_SALT, EpisodeSpec
from pitch2board.vocabulary import DecisionKind, Outcome

_DECISIONS = tuple(DecisionKind)
_UNREADABLE = "No action could be read from the answer, so play went on without one."


class EpisodeOverError(RuntimeError):
    """An action was given after the last decision."""


class Episode(Portable):
    """A deterministic game: the same settings and actions give the same `digest` anywhere.

    An episode can be deep-copied or pickled at any decision. The default salt selects practice
    worlds; scored runs use another salt, and so other worlds. `edition` defaults to the edition
    of `rules`, or to classic. `knowledge` is `told`, `kept` or `once`. It defaults to `once` in
    `fog` and to `told` in `campaign`, and classic has none.

    >>> episode = Episode(tier="coach", scenario="title", seed=42)
    >>> observation = episode.observe()
    >>> while not observation.done:
    ...     observation = episode.act({"action": "Continue"})
    >>> len(episode.results)
    1
    """

    def __init__(
        self,
        tier: str = "manager",
        scenario: str = "rebuild",
        seed: int = 42,
        seasons: int = 1,
        control: str = "prematch",
        world: str = "medium",
        *,
        rules: Rules | None = None,
        salt: str = PRACTICE_SALT,
        edition: str | None = None,
        knowledge: str | None = None,
    ) -> None:
        self.rules = load_rules(rules, edition)
        self.spec = EpisodeSpec.of(
            **{"tier": tier, "control": control, "seasons": seasons, "world": world},
            scenario=scenario,
            seed=seed,
            knowledge=self.edition.knowledge_for(knowledge),
        )
        self.simulation = Simulation(self.spec, self.rules, salt)
        self.unreadable = False
        """Whether the agent's answer to the last decision held no readable action."""

    @cached_property
    def edition(self) -> Edition:
        return edition_of(self.rules)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "edition"}

    @property
    def done(self) -> bool:
        return self.simulation.done

    @property
    def digest(self) -> str:
        """A running hash of what has happened: results, scorers, injuries and transfers."""
        return f"{as_array(self.simulation.games)['world']['digest'][0]:016x}"

    @property
    def results(self) -> list[SeasonResult]:
        """The result of each finished season, in order."""
        return season_results(self.simulation.seats)

    def observe(self) -> Observation:
        """Return what the agent may know at the current decision. This does not change the game."""
        return self._observation(self._last_result(), FOR_AGENTS)

    def screen(self) -> Screen:
        """Return the current observation, worded and laid out for a person."""
        voice = messages.FOR_PEOPLE
        return self.edition.screen(self._observation(self._last_result(voice), voice))

    def _observation(self, result: str, voice: Voice) -> Observation:
        own = self.simulation
        return to_observation(own.view(), result, self.edition, voice, own.agent_clubs)

    def act(self, action: Action | Mapping[str, Any]) -> Observation:
        """Take one action, advance to the next decision, and return the new observation.

        A malformed action raises `pydantic.ValidationError` and leaves the game unchanged. One that
        is well-formed but not allowed uses up the decision, and `last_action_result` says why.
        """
        ruling, _ = self.play(self.edition.action.of(action))
        return self._observation(ruling.result, FOR_AGENTS)

    def play(
        self,
        action: Action | None,
        baseline: Action | None = None,
        advance: Callable[[Table[Command]], Appraisal] | None = None,
    ) -> tuple[Ruling, Appraisal]:
        """Take an action and go to the next decision, without building an observation.

        None stands for an unreadable answer. Returns the action's outcome, and its expected score,
        which is computed only if there is a `baseline` action to compare with. A baseline line-up
        that is illegal on a matchday raises `InputError`. `advance`, if given, is called in place
        of the usual code that steps and scores the simulation.
        """
        action, baseline = (each and self.edition.action.of(each) for each in (action, baseline))
        if self.done:
            raise EpisodeOverError("the episode is over; make a new Episode to play again")
        simulation = self.simulation
        seat, world = as_array(simulation.seats), as_array(simulation.games)["world"]
        step, kind = seat["step"].item(), _DECISIONS[seat["decision"].item()]
        season, day = world["season"].item(), world["day"].item()
        effect = action and action.verbs[action.action].effect
        if action and effect and not self.refusal_of(action):
            effect(simulation.game, self.rules)
        commands, appraisal = to_command(action or CONTINUE), Appraisal()
        if advance:
            appraisal = advance(commands)
        elif baseline:
            appraisal = simulation.appraised_step(commands, to_command(baseline))
        else:
            simulation.step(commands)
        verdict, self.unreadable = simulation.verdict, action is None
        ruling = Ruling(
            step=step,
            season=season + 1,
            date=date_of(season, day).isoformat(),
            kind=kind,
            outcome=outcome_of(verdict.verb, verdict.refusal) if action else Outcome.UNREADABLE,
            result=self._last_result(),
            idle=verdict.effect in messages.IDLE_EFFECTS,
            neglected=verdict.neglected,
            signed=verdict.effect == Effect.SIGNED,
            unscouted=verdict.unscouted,
            digest=self.digest,
        )
        return ruling, appraisal

    def refusal_of(self, action: Action, voice: Voice = FOR_AGENTS) -> str | None:
        """Return the reason why `action` would be rejected now, or None if it is allowed.

        Asking does not change the game, and reveals no hidden information.
        """
        verdict = self.simulation.having_taken(to_command(self.edition.action.of(action))).verdict
        return messages.refusal_text(verdict, self.rules, voice) if verdict.refusal else None

    def eleven_after(self, action: Action | None) -> list[str]:
        """Return the ids of the eleven who would start today after `action`, outside a match.

        Players picked automatically to fill gaps are included. The game is not changed.
        """
        twin = self.simulation.having_taken(to_command(action or CONTINUE))
        squad = to_observation(twin.view(), "", self.edition).squad
        return [player.id for player in squad if player.starts_as]

    def _last_result(self, voice: Voice = FOR_AGENTS) -> str:
        seat = as_array(self.simulation.seats)
        if self.unreadable or seat["step"].item() == 0:
            return _UNREADABLE if self.unreadable else ""
        verdict = self.simulation.verdict
        allowed = []
        if verdict.refusal:
            allowed = allowed_names(self.simulation.view()[0].allowed, self.edition)
        verb = self.edition.action.verb_coded(verdict.verb).name
        return messages.verdict_text(verdict, verb, self.rules, allowed, voice)
