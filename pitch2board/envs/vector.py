"""A vector environment that steps many worlds at once, with compiled code on several threads."""

import math
import os
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from pitch2board.envs.club_env import ClubEnv, Info
from pitch2board.envs.options import Interface, Options
from pitch2board.envs.rendering import rendered
from pitch2board.envs.rewards import advantage_of, info_columns, script_command, season_info
from pitch2board.envs.tensors import Arrays, Tensors
from pitch2board.game.simulation import Simulation, begin, restored, snapshot_of
from pitch2board.game.translation import to_observation
from pitch2board.inputs import InputError, unknown, whole_number_of
from pitch2board.pickles import Portable
from pitch2board.sim.jit.records import allocate, as_bytes
from pitch2board.sim.seat.state import Game, only_seat
from pitch2board.sim.seat.view import View
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.sim.tensors.batch import project_worlds, step_worlds
from pitch2board.vocabulary import FUTURES, squash
from pitch2board.workers import granted_cores

_MAX_WORLDS = 16_384  # 1.4 MB each
Flags = NDArray[np.bool_]


def make_vector(
    num_envs: int = 1,
    threads: int | None = None,
    autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
    **keywords: Any,
) -> VectorEnv[Any, Any, Any]:
    """Build the vector environment for `gymnasium.make_vec`.

    The text interface is not compiled, so it gets a `SyncVectorEnv`, which steps worlds one by one.
    """
    interface = Options.of(keywords).interface
    keywords.pop("registered_tier", None)  # `Options.of` has already warned of any mismatch
    if interface is Interface.TENSOR:
        return ClubVectorEnv(num_envs, threads, autoreset_mode, **keywords)
    makers = [lambda: ClubEnv(**keywords)] * whole_number_of("num_envs", num_envs, 1, _MAX_WORLDS)
    return SyncVectorEnv(makers, autoreset_mode=_mode(autoreset_mode))


def _mode(given: str | AutoresetMode) -> AutoresetMode:
    for mode in AutoresetMode:
        if given is mode or squash(str(given)) == squash(mode.value):
            return mode
    raise unknown("autoreset_mode", given, ["next_step", "same_step", "disabled"])


def _parts_of(worlds: int, threads: int) -> list[slice]:
    """Split the worlds into slices of decreasing size, for threads to take one after another.

    Small last slices let the threads finish together, even on cores of unequal speed.
    """
    parts, start = [], 0
    while (left := worlds - start) > 0:
        size = math.ceil(left / (1.5 * threads)) if threads > 1 else left
        parts.append(slice(start, start + size))
        start += size
    return parts


class ClubVectorEnv(Portable, VectorEnv[Any, Any, Any]):
    """A vector environment that gives the same trajectories as `num_envs` separate `ClubEnv`s.

    It takes the keywords of `ClubEnv`, and these:

    - `threads`: by default one per core. The number does not affect results.
    - `autoreset_mode`: `"next_step"` (the default), `"same_step"` or `"disabled"`.

    `action_masks()`, `sample_action()`, `policy_action()` and `advantage()` give one row per world.
    """

    def __init__(
        self,
        num_envs: int = 1,
        threads: int | None = None,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        **keywords: Any,
    ) -> None:
        self.options = options = Options.of(keywords)
        self.num_envs = count = whole_number_of("num_envs", num_envs, 1, _MAX_WORLDS)
        self._mode = _mode(autoreset_mode)
        self.metadata = ClubEnv.metadata | {"autoreset_mode": self._mode}
        self.render_mode = options.render_mode and options.render_mode.value
        self._games, self._views = allocate(Game, count), allocate(View, count)
        self._tensors = Tensors(options.tier, options.actions, options.rules, count)
        self.single_observation_space = self._tensors.observation_space()
        self.single_action_space = self._tensors.action_space()
        self.observation_space = batch_space(self.single_observation_space, count)
        self.action_space = batch_space(self.single_action_space, count)
        # None until a world's first reset, so that pickled copies draw different worlds.
        self._dice: list[Any] = [None] * count
        self._specs: dict[int, EpisodeSpec] = {}
        threads = granted_cores() if threads is None else threads
        width = min(whole_number_of("threads", threads, 1, _MAX_WORLDS), count)
        self._threads, self._parts = width, _parts_of(count, width)
        self._pool: ThreadPoolExecutor | None = None
        self._pools_process = 0
        if options.interface is Interface.TEXT:
            warnings.warn("ClubVectorEnv gives tensors; for text, use make_vec", stacklevel=2)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Arrays, Info]:
        options, count = dict(options or {}), self.num_envs
        chosen = np.asarray(options.pop("reset_mask", np.ones(count, bool)), bool)
        if seed is None or isinstance(seed, int | np.integer):
            seed = [None if seed is None else int(seed) + index for index in range(count)]
        if len(seed) != count or chosen.shape != (count,):
            raise InputError(f"a list of seeds, or a reset_mask, must have {count} items")
        if not (chosen.all() or self._specs):
            raise ResetNeeded("the first reset() must start every world")
        specs = {}
        for index in np.flatnonzero(chosen).tolist():
            if seed[index] is not None or self._dice[index] is None:
                self._dice[index] = seeding.np_random(seed[index])[0]
            specs[index] = self.options.spec_for(seed[index], self._dice[index], options)
        self._specs |= specs
        self._on_threads(lambda part: self._look(part, chosen))
        return self._tensors.observations(), self._infos(chosen, self._seats["finished"])

    def step(self, actions: Any) -> tuple[Arrays, NDArray[np.float64], Flags, Flags, Info]:
        self._started()
        rows, rewards = self._tensors.checked(actions, True), np.zeros(self.num_envs)
        ended, seasons_before = self._seats["done"] != 0, self._seats["finished"].copy()
        if ended.any() and self._mode is AutoresetMode.DISABLED:
            raise ResetNeeded("a world has ended; call reset(options={'reset_mask': terminated})")
        self._draw_specs(ended)

        def work(part: slice) -> None:
            own: Any = rewards[part]
            commands = self._tensors.commands(rows, part)
            step_worlds(self._games[part], commands, self.options.reward_replays, own)
            self._look(part, ended)

        self._on_threads(work)
        terminated, final = self._seats["done"] != 0, {}
        if self._mode is AutoresetMode.SAME_STEP and terminated.any():
            final = self._final_infos(terminated, seasons_before)
            self._draw_specs(terminated)
            self._on_threads(lambda part: self._look(part, terminated))
        infos = self._infos(np.ones(self.num_envs, bool), seasons_before) | final
        return self._tensors.observations(), rewards, terminated, np.zeros_like(terminated), infos

    def action_masks(self) -> Flags:
        return self._started().masks()

    def sample_action(self) -> NDArray[np.int64]:
        return self._started().sample(self.action_space.np_random)

    def advantage(
        self, actions: Any, futures: int = FUTURES, *, guarded: bool = True, priced: bool = True
    ) -> NDArray[np.float64]:
        """Return the league points that each action gains over the default one; 0 if game over."""
        commands = self._started().commands(self._tensors.checked(actions, True))
        values = np.zeros(self.num_envs)
        for index, one in enumerate(self._simulations()):
            if not one.done:
                own = commands[index : index + 1]
                values[index] = advantage_of(one, own, self.options, futures, guarded, priced)
        return values

    def policy_action(self, policy: str = "expert") -> NDArray[np.int64]:
        commands = (script_command(policy, one, self.options.rules) for one in self._simulations())
        return np.array([self._tensors.nearest_to(each, n) for n, each in enumerate(commands)])

    def render(self) -> Any:
        seen = (to_observation(one.view(), "", self.options.edition) for one in self._simulations())
        return tuple(rendered(each, self.render_mode) for each in seen)

    def close_extras(self, **keywords: Any) -> None:
        if self._pool and self._pools_process == os.getpid():
            self._pool.shutdown()
        self._pool = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_games": snapshot_of(self._games), "_pool": None, "_views": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update({"_threads": len(state["_parts"])} | state)  # absent in version 1
        self._games, self._views = restored(state["_games"]), allocate(View, self.num_envs)
        if self._specs:
            self._look(slice(0, self.num_envs), np.zeros(self.num_envs, bool))

    def _started(self) -> Tensors:
        if not self._specs:
            raise ResetNeeded("there are no episodes yet; call reset() first")
        return self._tensors

    def _simulations(self) -> list[Simulation]:
        self._started()
        return [Simulation.over(self._games[n : n + 1]) for n in range(self.num_envs)]

    @property
    def _seats(self) -> Any:
        return only_seat(self._games)

    def _draw_specs(self, chosen: Flags) -> None:
        for index in np.flatnonzero(chosen).tolist():
            self._specs[index] = self.options.spec_for(None, self._dice[index], None)

    def _on_threads(self, work: Callable[[slice], None]) -> None:
        """Call `work` on every slice of the worlds, on threads. Compiled code releases the GIL."""
        left = iter(self._parts)

        def take_parts() -> None:
            for part in left:
                work(part)

        if not self._pool or self._pools_process != os.getpid():  # threads do not survive a fork
            self._pool, self._pools_process = ThreadPoolExecutor(self._threads), os.getpid()
        helped = [self._pool.submit(take_parts) for _ in range(1, self._threads)]
        try:
            take_parts()
        finally:
            for future in helped:
                future.result()

    def _look(self, part: slice, restarting: Flags) -> None:
        for index in (part.start + np.flatnonzero(restarting[part])).tolist():
            game = self._games[index : index + 1]
            as_bytes(game)[:] = 0
            begin(game, self._specs[index], self.options.rules, self.options.salt)
        project_worlds(self._games[part], self._views[part])
        self._tensors.show(self._views[part], part)

    def _infos(self, chosen: Flags, seasons_before: NDArray[Any]) -> Info:
        """Return the `chosen` worlds' infos in Gymnasium's vector layout.

        In that layout, the boolean array `_key` says which worlds have a value for `key`.
        """
        infos: Info = {}
        seats, specs, steady = self._seats, list(self._specs.values()), self.options.steady_info
        for key, column in info_columns(self._games, seats, specs, steady).items():
            values = np.array(column, int if key == "seed" else object)
            values[~chosen] = 0 if key == "seed" else None
            infos |= {key: values, f"_{key}": chosen.copy()}
        masks = (self._tensors.masks() & chosen[:, None]).view(np.int8)
        infos |= {"action_mask": masks, "_action_mask": chosen.copy()}
        told = (seats["finished"] > seasons_before) | steady
        for index in np.flatnonzero(chosen & told).tolist():
            season = season_info(seats[index : index + 1], seasons_before[index], steady)
            infos = self._add_info(infos, season, index)
        return infos

    def _final_infos(self, terminated: Flags, seasons_before: NDArray[Any]) -> Info:
        last = np.full(self.num_envs, None)
        for index in np.flatnonzero(terminated).tolist():
            last[index] = self._tensors.observations(index)
        return {
            "final_obs": last,
            "_final_obs": terminated.copy(),
            "final_info": self._infos(terminated, seasons_before),
            "_final_info": terminated.copy(),
        }
