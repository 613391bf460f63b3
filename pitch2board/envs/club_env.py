"""One club as a Gymnasium environment, and the spaces of its text interface."""

import copy
import json
import string
from contextlib import suppress
from functools import partial
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from pitch2board.agents.scaffolds import load_chat_scaffold
from pitch2board.envs import rewards
from pitch2board.envs.options import Interface, Options, RenderMode
from pitch2board.envs.rendering import rendered
from pitch2board.envs.tensors import Tensors
from pitch2board.game.actions import to_action, to_command
from pitch2board.game.agent import Agent
from pitch2board.game.episode import Episode
from pitch2board.game.referee.players import Dialogue, play_agent, play_script
from pitch2board.game.referee.referee import Referee
from pitch2board.game.text.prompts import Conversation, HistoryWindow, Messages
from pitch2board.game.text.replies import Memory, UnreadableError
from pitch2board.inputs import InputError
from pitch2board.journal.lines import Call
from pitch2board.pickles import Portable
from pitch2board.policies.builtin import script_named
from pitch2board.sim.spec import key_of
from pitch2board.vocabulary import FUTURES

_SAMPLE_CHARACTERS = 200

Info = dict[str, Any]


class ReplySpace(spaces.Text):
    """The space of text replies. It contains every string, but samples are short and printable."""

    def __init__(self) -> None:
        super().__init__(_SAMPLE_CHARACTERS, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    @property
    def is_np_flattenable(self) -> bool:
        return False


class MessagesSpace(spaces.Space[Messages]):
    """The space of lists of chat messages, each with a `role` and a `content`."""

    def sample(self, mask: Any = None, probability: Any = None) -> Messages:
        letters = self.np_random.choice(np.array(list(string.ascii_letters)), _SAMPLE_CHARACTERS)
        return [{"role": "user", "content": "".join(letters)}]

    def contains(self, x: Any) -> bool:
        return isinstance(x, list) and all(
            isinstance(message, dict)
            and message.keys() == {"role", "content"}
            and all(isinstance(value, str) for value in message.values())
            for message in x
        )

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MessagesSpace)

    def __repr__(self) -> str:
        return "MessagesSpace()"


class ClubEnv(Portable, gymnasium.Env[Any, Any]):
    """A Gymnasium environment in which the agent runs one football club.

    Its ids are `pitch2board/Coach-v0`, `pitch2board/Recruiter-v0` and `pitch2board/Manager-v0`.

    One step is one decision. The episode terminates on 30 June of its last season, and is never
    truncated. `reset(seed=42)` gives the world of `Episode(seed=42)`. With several scenarios, it
    plays number `seed % count`, unless `options={"scenario": ...}` names one.

    ## Keywords

    | Keyword | Values; the first is the default |
    |---|---|
    | `edition` | `"classic"`, `"fog"` or `"campaign"` |
    | `knowledge` | `"once"` (the default in fog), `"kept"` or `"told"` (the default in campaign); not in classic |
    | `scenario` | `"all"`, one of `crisis`, `moneyball`, `rebuild`, `title`, or a list |
    | `seasons` | 1 to 10 |
    | `control` | `"prematch"`, or `"inmatch"` for four stops in each match |
    | `world` | `"medium"` (120 clubs), or `"compact"` (40; three times as fast, same spaces) |
    | `salt` | `"practice"`; scored runs use another, so training never meets their worlds |
    | `rules` | the edition's, or a `Rules`, or the path of a TOML file |
    | `interface` | `"tensor"` or `"text"` |
    | `actions` | `"full"` or `"simple"`; for tensors |
    | `reward` | `"score"` or `"expected"` |
    | `replays` | 32; the number of replays of each match, for the expected reward |
    | `observation` | `"text"` or `"json"`; for the text interface |
    | `scaffold` | `"stateless"`, `"memory"`, `"history"`, or a TOML file that extends one; for the text interface |
    | `unreadable_penalty` | 0; subtracted from the reward for each unreadable reply |
    | `steady_info` | False, or True for an `info` whose keys and types never change, as Minari's recorder needs |
    | `render_mode` | None, `"ansi"` (the text tables), `"rgb_array"` (pitch, line-up and table) |

    ## Reward

    `score` is the score gained since the last step, so a return is the episode's score.
    `expected` has the same mean with match luck removed: a match's mean score over `replays` at
    kick-off, and the change in that mean at each action in it. Those replays are not the ones
    that `p2b evaluate` scores with.

    ## Info

    `digest`, `scenario`, `seed`, the next `decision` and the last `outcome` (`acted`, `skipped`,
    `rejected` or `unreadable`; None if no decision was taken). On the step that ends a season,
    `season` holds its result. For tensors, `action_mask` is `action_masks()` as int8. With
    `steady_info`, `season` is always there, in zeros if none has ended, and `""` replaces None.

    ## Tensor observation

    A flat `Dict` of one-dimensional float32 arrays, clipped to ±5. A key with rows holds them
    one after another, so `observation["squad"].reshape(32, -1)` has one row per player. Unused
    rows are zero. `name[n]` takes n numbers: a one-hot vector, or one number per kind. Scales: *R*
    is a rating as (x - 75) / 10, *A* an age as (x - 26) / 8, *M* money as about
    log2(1 + millions) / 4, and `/n` means divided by n. The other features are 0 or 1.

    - `situation`: decision[5], allowed[13], rejected (the last action), season/10,
      seasons_left/10, day/365, rounds_played/38, second_division, position/20, points/100,
      news[13]/4
    - `plan`: style[6], formation[6], style_fit[6] in rating points, and its eleven's mean ovr *R*
      and condition/100
    - `squad`, 32 *slots* by position and then ovr: present, position[8], ovr *R*, age *A*,
      condition/100, fitness/100, morale/100, attributes[8]/100, potential_low *R*,
      potential_high *R*, days_out/40, suspended (matches), yellows/10, appearances/38, goals/20,
      named, starts_as[8], academy, retiring, on_pitch, on_bench, booked. In a match, condition
      and starts_as are those on the pitch.
    - `opponent`: at_home (we are), position/20, lines[4] *R*, and the shares of its recent
      styles[6] and formations[6]
    - `opponent_results` and `results`, 5 rows, latest first: present, at_home, scored/4,
      conceded/4, style[6], formation[6], their_style[6], their_formation[6]
    - `fixtures`, 5 rows: present, days/20, at_home, strength *R*
    - `table`, 20 rows: ours, next_opponent, won/38, drawn/38, lost/38, scored/100, conceded/100,
      points/100
    - `live`, zero outside a match: minute/90, possession/100, changes_left/5, and sides[2], ours
      first: goals/4, shots/20, men/11, style[6], formation[6], events[8]/4
    - `finances` (from Recruiter): window_days_left/60, transfer_budget *M*, wage_bill *M*,
      wage_budget *M*, wage_room *M*, balance *M*
    - `contracts` (from Recruiter), by slot: wage *M*, value *M*, seasons_left/5, listed,
      wage_demand *M*, subject (of this decision)
    - `market` (from Recruiter), 30 rows: present, position[8], age *A*, free_agent,
      reputation *R*, value *M*, wage_demand *M*, days_out/40, report_due/3, scouted,
      reported_ovr *R*, potential_low *R*, potential_high *R*, asking_price *M*, patience/3
    - `offers` (Manager), 24 rows: present, subject, the player's slot/32, ovr *R*, age *A* and
      starts, fee *M*, premium (fee / value - 1), haggle/3 (the round), days_left/4

    | List | Order |
    |---|---|
    | decision | matchday, in_match, offer, contract, market |
    | position | GK, CB, FB, DM, CM, AM, WG, ST |
    | lines, groups | Goalkeeper, Defender, Midfielder, Forward |
    | attributes | pace, stamina, passing, dribbling, shooting, defending, heading, goalkeeping |
    | style | Balanced, Attacking, Defensive, Possession, Counter, HighPress |
    | formation | 4-4-2, 4-3-3, 4-2-3-1, 4-5-1, 3-5-2, 5-3-2 |
    | events | goal, penalty goal, own goal, penalty missed, yellow, red, injury, substitution |
    | news | injured, banned, renewed, left, retired, released, youth, called up, scouted, offer ended, finished, promoted, relegated |
    | verb, allowed | Continue, SetLineup, SetTactics, SetMatchPlan, Substitute, MatchTactics, Scout, MakeBid, AcceptOffer, RejectOffer, CounterOffer, ListPlayer, RenewContract |

    ## Full actions

    A `MultiDiscrete`. Each verb reads only the dimensions that it needs. The last column gives the
    lowest tier that has the dimension.

    | Dimension | Choices | From |
    |---|---|---|
    | 0 | the verb: the first 6, 8 or 13, by tier | Coach |
    | 1, 2 | the style and the formation; 6 keeps the present one | Coach |
    | 3-13 | the line-up's slots; 32, or a slot named before, leaves a place to the assistant | Coach |
    | 14, 15 | the slots that come off and on | Coach |
    | 16, 17 | the market rows to scout and to bid for | Recruiter |
    | 18 | the fee: 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.05, 1.1, 1.15, 1.2, 1.3, 1.4, 1.6 or 2 times the asking price (if unknown, the value) up to the budget, or times the offer | Recruiter |
    | 19 | the row of the offer | Manager |
    | 20, 21 | the slots to list and to renew | Manager |
    | 22 | the contract's years, minus one | Manager |

    ## Simple actions

    A `Discrete` of 16, 24 or 29, by tier. Plans name the best eleven of the day.

    | Choice | Move |
    |---|---|
    | 0 | Continue |
    | 1-6, 7-12 | a plan in that style, or in that formation; in a match, a change to it |
    | 13, 14 | the strongest eleven however tired; or one that counts tiredness twice |
    | 15 | in a match, the substitution that gains most |
    | 16-19 | scout the most reputed player of that group who has no report |
    | 20-23 | bid the asking price for the group's best scouted player |
    | 24-26 | accept, counter as suggested, or reject the new offer, or else the oldest |
    | 27 | list the best-paid player outside the standing plan |
    | 28 | renew for three years the player whom the decision is about, or else the best renewable one |

    `action_masks()` is one flat boolean array, dimension after dimension. Every action that it
    allows is playable, and `sample_action()` draws one. (`MultiDiscrete.sample` needs the mask
    split by dimension.) Any other action in the space is at worst a rejected decision.

    ## In fog

    ovr is the staff's estimate. *P* is rating points/5. What a level of knowledge hides is zero.

    - `report`: the standing plan's lines[3] *R*; then, after a match: present, style[6],
      their_style[6], style_reading *P*, shots[2]/20, expected_goals[2]/4
    - `pairings`, 36 rows, by our style and then theirs: count/38, average *P*, truth *P*
    - `evidence`, by slot: tag (his id/100,000), last match's minutes/90 and rating minus ovr *P*,
      his readings so far (laid out as in `pairings`), and next_match (1 if a notice that is shown
      says start, -1 if rest)
    - `notices`, the 24 nearest: present, tag, slot/32, matchdays to go/38, advice[3]: rest,
      start, withdrawn
    - `scouting` (from Recruiter), by market row: barred, attributes[8]/100
    - `facilities` (Manager), academy, medical and training: level/3, days_left/365, cost *M*,
      upkeep *M*

    Two verbs follow the tier's usual ones: SearchMarket (from Recruiter) and Invest (Manager). Each
    appends a dimension to the full action: the position to search for (any, or one of the 8), and
    the facility (one of 3). The simple actions end with the same 9 and 3 choices.

    ## In campaign

    All is as in fog, with three more keys. There is room for 7 qualities and 10 drills.

    - `qualities`: each level, divided by the limit
    - `drills`, 10 rows: standing (it is the plan's), blocked, worth_today in points, changes[7]/2
    - `calendar`, 76 rows, two needs for each match from the next on: worth in points, and
      shortfalls[7]: for each quality that it names, the levels still to gain, less a half, /8

    The full action ends with one more dimension, which a plan or a line-up reads: 0 keeps the
    drill, and 1-7 choose one. The simple actions end with a plan for each of the 7 drills.
    `advantage()` counts a drill's exact loss against the best plan.

    ## Text interface

    The observation is the list of chat messages that the scaffold would send, and the
    action is the reply as a string. After a first unreadable reply the game waits, and the
    messages ask once more; a second one uses up the decision. For group rollouts, `copy()` the
    environment, step each copy with its own reply, and `finish()` it.

    ## Values and demonstrations

    `advantage(action, futures=8)` is the value of an action or reply (docs/explaining.md), as a
    mean of `futures` rollouts that all actions at a decision share. Values use hidden state, so are
    only for training. It is the reward that `pitch2board.training.Advantage` gives: a deal counts
    its fee and wages, and an unreadable or rejected action gets the value of `Continue` less 0.1,
    or less `unreadable_penalty` if that is given. `priced=False` makes money free. `guarded=False`
    takes off only an `unreadable_penalty` that is given, and only for an unreadable reply.

    `policy_action("expert")` is a built-in policy's move in this space. A text action is exact. So
    is a full action, except that a fee is rounded to one of the listed multiples. A simple action
    is the closest choice on the menu.

    ## Versions

    - v0: the frozen rules of each edition.
    """  # noqa: E501

    metadata = {"render_modes": [mode.value for mode in RenderMode], "render_fps": 2}  # noqa: RUF012
    _memory: Memory | None = None  # the defaults for older pickles, which lack these attributes
    _history: HistoryWindow | None = None

    def __init__(self, **keywords: Any) -> None:
        self.options = options = Options.of(keywords)
        self.render_mode = options.render_mode and options.render_mode.value
        self._episode: Episode | None = None
        self._tensors: Tensors | None = None
        if options.interface is Interface.TEXT:
            scaffold = load_chat_scaffold(str(options.scaffold), options.edition)
            self._templates, self._memory = scaffold.templates, scaffold.memory
            self._history = scaffold.history
            self.observation_space, self.action_space = MessagesSpace(), ReplySpace()
        else:
            self._tensors = Tensors(options.tier, options.actions, options.rules)
            self.observation_space = self._tensors.observation_space()
            self.action_space = self._tensors.action_space()

    @property
    def episode(self) -> Episode:
        """The game in progress, which gives the current observation and the seasons' results."""
        if self._episode is None:
            raise ResetNeeded("there is no episode yet; call reset() first")
        return self._episode

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        spec, own = self.options.spec_for(seed, self.np_random, options), self.options
        self._seat(Episode(**spec.model_dump(), rules=own.rules, salt=own.salt))
        return self._look(), self._info(0)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        simulation = self._running().simulation
        seasons_before, told = simulation.seasons_finished, {}
        if self._tensors:
            commands = self._tensors.commands(self._tensors.checked(action, False))
            reward = rewards.rewarded_step(simulation, commands, self.options.reward_replays)
            self.episode.unreadable = False
        else:
            reward, outcome = self._hear(action)
            told = {"outcome": outcome or ("" if self.options.steady_info else None)}
        return self._look(), reward, self.episode.done, False, self._info(seasons_before) | told

    def action_masks(self) -> NDArray[np.bool_]:
        mask: NDArray[np.bool_] = self._masked().masks()[0]
        return mask

    def sample_action(self) -> Any:
        """Return a random action that the mask allows, using the generator of `action_space`."""
        return self._masked().sample(self.action_space.np_random)[0]

    def advantage(
        self, action: Any, futures: int = FUTURES, *, guarded: bool = True, priced: bool = True
    ) -> float:
        """Estimate by `futures` rollouts the league points that an action gains, without taking it.

        The baseline is the `greedy` policy's line-up or contract renewal, or else doing nothing.
        """
        simulation, commands = self._running().simulation, None
        if self._tensors:
            commands = self._tensors.commands(self._tensors.checked(action, False))
        else:
            with suppress(UnreadableError):
                read = self._dialogue.read(_call(action), self.options.edition.action)
                commands = to_command(read)
        return rewards.advantage_of(simulation, commands, self.options, futures, guarded, priced)

    def policy_action(self, policy: str = "expert") -> Any:
        """Return the named built-in policy's action, in the form that `step` accepts."""
        episode = self._running()
        commands = rewards.script_command(policy, episode.simulation, episode.rules)
        if self._tensors:
            return self._tensors.nearest_to(commands)
        return json.dumps(to_action(commands, episode.edition.action).as_dict())

    def copy(self) -> Self:
        """Return an independent copy in the same state. `copy.deepcopy` and pickle also work."""
        return copy.deepcopy(self)

    def finish(self, policy: str | Agent = "greedy") -> float:
        """Play the rest of the episode with a named policy or an agent; return the reward gained.

        If the game is awaiting a retry of an unparsable reply, that decision is first lost.
        """
        seed = key_of("rollout", self.episode.digest)
        referee, total = self._referee, 0.0
        before, referee.agent_seed = len(referee.decisions), seed
        if isinstance(policy, str):
            play = partial(play_script, script_named(policy, referee.rules, referee.agent_seed))
        else:
            play = partial(play_agent, policy)
        # Otherwise an unreadable reply would pass the decision to the script, and beat `Continue`.
        if referee.misreadings:
            referee.submit(None)
        play(referee)
        for line in referee.decisions[before:]:
            total += line.expected_score
        self._look()
        return total

    def render(self) -> Any:
        return rendered(self.episode.observe(), self.render_mode)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if self._episode and "_referee" not in state:  # a version 1 pickle has no referee
            self._seat(self._episode)
        if self._tensors and self._episode:
            self._look()

    def _seat(self, episode: Episode) -> None:
        own, self._episode = self.options, episode
        self._referee = Referee(rewards.Rewarder(episode, own.salt, own.reward_replays))
        if self._tensors is None:
            conversation = Conversation(
                episode.spec,
                own.rules,
                self._templates,
                own.observation,
                self._memory,
                self._history,
            )
            self._dialogue = Dialogue(self._referee, conversation)

    def _running(self) -> Episode:
        if self.episode.done:
            raise ResetNeeded("the episode is over; call reset() to start another")
        return self.episode

    def _masked(self) -> Tensors:
        if self._tensors is None:
            raise InputError('the text interface has no masks; use interface="tensor"')
        if self._episode is None:
            raise ResetNeeded("there is no mask yet; call reset() first")
        return self._tensors

    def _hear(self, reply: Any) -> tuple[float, str | None]:
        """Submit a text reply, and return its reward and outcome.

        The outcome is None if the reply was unreadable and the agent gets a second try.
        """
        self._referee.record(_call(reply))
        self._dialogue.take_reply()
        penalty = self.options.unreadable_penalty
        if self._referee.misreadings:
            return 0.0 - penalty, None
        line = self._referee.decisions[-1]
        reward = line.expected_score - penalty if line.action is None else line.expected_score
        return reward, line.outcome.value

    def _look(self) -> Any:
        if self._tensors:
            self._tensors.show(self.episode.simulation.view())
            return self._tensors.observations(0)
        return self._dialogue.messages

    def _info(self, seasons_before: int) -> Info:
        simulation, spec = self.episode.simulation, self.episode.spec
        steady = self.options.steady_info
        columns = rewards.info_columns(simulation.games, simulation.seats, [spec], steady)
        info = {key: column[0] for key, column in columns.items()}
        info |= rewards.season_info(simulation.seats, seasons_before, steady)
        return info | {"action_mask": self.action_masks().view(np.int8)} if self._tensors else info


def _call(reply: Any) -> Call:
    if not isinstance(reply, str):
        raise InputError(f"an action must be the reply as a string, not {type(reply).__name__}")
    return Call(reply=reply)
