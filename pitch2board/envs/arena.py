"""A PettingZoo environment in which several agents run clubs in one league."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from pitch2board.envs.options import ActionSet, Interface, Options, RenderMode
from pitch2board.envs.rendering import rendered
from pitch2board.envs.rewards import info_columns, script_command, season_info
from pitch2board.envs.tensors import Arrays, Tensors
from pitch2board.game.league import League
from pitch2board.game.translation import to_observation
from pitch2board.inputs import InputError, unknown
from pitch2board.pickles import Portable
from pitch2board.sim.jit.records import allocate, as_array
from pitch2board.sim.seat import luck
from pitch2board.sim.seat.matches import score_so_far
from pitch2board.sim.seat.projection import project_seat
from pitch2board.sim.seat.state import Effect
from pitch2board.sim.seat.view import UPCOMING, View
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import DIVISION_SIZE

Infos = dict[str, dict[str, Any]]


class ArenaEnv(Portable, ParallelEnv[str, Any, Any]):
    """A PettingZoo environment in which each of `seats` agents runs a club of one league.

    The agents are `seat_0`, `seat_1` and so on. The other keywords, the observations, actions,
    rewards and infos are those of `ClubEnv` with tensors, and `tier` names the job. What differs:

    - A step is one turn. A seat that has no decision in it, as when only another has an offer,
      waits: its `info["decision"]` is None, its mask allows only `Continue`, and its action is
      ignored and may be left out. All the seats terminate together.
    - The observation has one more key, `agents`: a flag for each of the 20 rows of `table`, and
      then for each of the 5 rows of `fixtures`, which is 1 if another agent runs that club.
    - `info["action_mask"]` is in the form that `action_space.sample` takes. For full actions that
      is a tuple, with an array for each dimension.
    - `info["outbid"]` says whether the seat's last bid lost to another seat's.
    - In a match between seats, the `expected` reward also moves with the other side's actions.
    """

    metadata = {  # noqa: RUF012
        "name": "pitch2board_arena_v0",
        "render_modes": [mode.value for mode in RenderMode],
    }

    def __init__(self, seats: int = 2, **keywords: Any) -> None:
        self.options = options = Options.of(keywords)
        if options.interface is Interface.TEXT:
            raise InputError("this environment has only tensors; models play through p2b arena")
        self._count = self._spec_for(0, np.random.default_rng(), None, seats).seats or 1
        self._dice: Any = None  # until the first reset, so that pickled copies draw other worlds
        self.possible_agents, self.agents = [f"seat_{n}" for n in range(self._count)], []
        self.render_mode = options.render_mode and options.render_mode.value
        self._tensors = Tensors(options.tier, options.actions, options.rules, self._count)
        self._league: League | None = None
        flags = spaces.Box(0.0, 1.0, (DIVISION_SIZE + UPCOMING,), np.float32)
        self.observation_spaces = {
            agent: spaces.Dict([*self._tensors.observation_space().items(), ("agents", flags)])
            for agent in self.possible_agents
        }
        self.action_spaces = {x: self._tensors.action_space() for x in self.possible_agents}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    @property
    def league(self) -> League:
        if self._league is None:
            raise ResetNeeded("there is no league yet; call reset() first")
        return self._league

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Arrays], Infos]:
        if seed is not None or self._dice is None:
            self._dice = seeding.np_random(seed)[0]
        # PettingZoo's own test passes an option named "options".
        chosen = {key: value for key, value in (options or {}).items() if key != "options"}
        spec = self._spec_for(seed, self._dice, chosen, self._count)
        self._league = League(spec, self.options.rules, self.options.salt)
        self.agents = list(self.possible_agents)
        return self._look(), self._infos(0)

    def step(
        self, actions: dict[str, Any]
    ) -> tuple[dict[str, Arrays], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        league, agents = self.league, self.possible_agents
        if not self.agents:
            raise ResetNeeded("the episode is over; call reset() to start another")
        commands = self._tensors.commands(self._checked(actions))
        finished = league.seats[0].finished
        if replays := self.options.reward_replays:
            rewards = league.gains_from(commands, replays, for_reward=True)
            league.advance()
        else:
            before = self._scores()
            luck.decide_unscored(league.games, league.seats, commands)
            league.advance()
            rewards = [now - then for now, then in zip(self._scores(), before, strict=True)]
        self.agents = list(agents) if league.due else []
        ends = dict.fromkeys(agents, not league.due), dict.fromkeys(agents, False)
        return self._look(), dict(zip(agents, rewards, strict=True)), *ends, self._infos(finished)

    def sample_action(self, agent: str) -> Any:
        """Return a random action that the agent's mask allows, by its action space's generator."""
        return self._tensors.sample(self.action_space(agent).np_random)[self._seat_of(agent)]

    def policy_action(self, agent: str, policy: str = "expert") -> Any:
        """Return the action that the named built-in policy would take for `agent` now."""
        seat, league = self._seat_of(agent), self.league
        commands = script_command(policy, league.simulation(seat), league.rules, seat)
        return self._tensors.nearest_to(commands, seat)

    def render(self) -> Any:
        """Draw the game as the first agent that has a decision sees it."""
        seat = self.league.simulation(min(self.league.due, default=0))
        seen = to_observation(seat.view(), "", self.options.edition, agent_clubs=seat.agent_clubs)
        return rendered(seen, self.render_mode)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if self._league:
            self._look()

    def _spec_for(self, seed: int | None, dice: Any, options: Any, seats: object) -> EpisodeSpec:
        solo = self.options.spec_for(seed, dice, options)
        return EpisodeSpec.of(**solo.model_dump(), seats=str(seats))

    def _seat_of(self, agent: str) -> int:
        if agent not in self.possible_agents:
            raise unknown("agent", agent, self.possible_agents)
        return self.possible_agents.index(agent)

    def _checked(self, actions: dict[str, Any]) -> NDArray[np.int64]:
        given, due = {self._seat_of(x): action for x, action in actions.items()}, self.league.due
        if missing := [self.possible_agents[seat] for seat in due if seat not in given]:
            raise InputError(f"{missing[0]} has a decision, but was given no action")
        skip = np.zeros(self.action_space("seat_0").shape or (), np.int64)
        rows = [given[seat] if seat in due else skip for seat in range(self._count)]
        return self._tensors.checked(rows, True)

    def _scores(self) -> list[float]:
        world = self.league.games[0].world
        return [float(score_so_far(world, seat)) for seat in self.league.seats]

    def _look(self) -> dict[str, Arrays]:
        league, views = self.league, allocate(View, self._count)
        for seat in range(self._count):
            project_seat(league.games, league.seats[seat : seat + 1], views[seat : seat + 1])
        self._tensors.show(views)
        seen = as_array(views)
        clubs = np.hstack([seen["table"]["club"], seen["fixtures"]["opponent"]])
        flags = np.isin(clubs, league.club_numbers) & (clubs != seen["club"][:, None])
        flags[:, DIVISION_SIZE:] &= np.arange(UPCOMING) < seen["fixture_count"][:, None]
        every = self._tensors.observations() | {"agents": flags.astype(np.float32)}
        return {
            agent: {key: rows[seat] for key, rows in every.items()}
            for seat, agent in enumerate(self.possible_agents)
        }

    def _infos(self, seasons_before: int) -> Infos:
        league, seats, steady = self.league, self.league.seats, self.options.steady_info
        columns = info_columns(league.games, seats, [league.spec] * self._count, steady)
        columns["outbid"] = (as_array(seats)["verdict"]["effect"] == Effect.OUTBID).tolist()
        infos, is_simple = {}, self.options.actions is ActionSet.SIMPLE
        for seat, mask in enumerate(self._tensors.masks().view(np.int8)):
            info = {key: column[seat] for key, column in columns.items()}
            info |= season_info(seats[seat : seat + 1], seasons_before, steady)
            info["action_mask"] = mask if is_simple else tuple(self._tensors.by_dimension(mask))
            infos[self.possible_agents[seat]] = info
        return infos
