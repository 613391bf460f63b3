"""Fits the worth of money, and checks the prices of deals on other worlds."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from benchmarks.harness import SALT, in_parallel, mean, show, specs_of
from benchmarks.trials import Trial, deals_in, rules_for, score_from, windfalls_in
from pitch2board.analysis.wording import interval
from pitch2board.game.agent import command, reference
from pitch2board.game.futures.money import FITTED, Fit, worth_of
from pitch2board.game.futures.values import Family, Valuer
from pitch2board.game.simulation import Simulation
from pitch2board.policies.expert import ExpertScript
from pitch2board.sim.jit.records import Table, unpack
from pitch2board.sim.seat.state import Command, Verb
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import Cause, Scenario

_BIAS = 80.0  # the weight of the mean miss over a kind of deal, since an account sums many deals
_PULL = 3.0  # how firmly the fit holds each constant near its present value


def _trials(
    measure: Callable[[str, EpisodeSpec], list[Trial]], salt: str, specs: Sequence[EpisodeSpec]
) -> list[Trial]:
    return [trial for own in in_parallel(partial(measure, salt), specs) for trial in own]


def _priced(trials: Sequence[Trial], fit: Fit = FITTED) -> list[float]:
    return [t.unpriced + worth_of(t.after, fit) - worth_of(t.before, fit) for t in trials]


def tuning_trials() -> list[Trial]:
    deals = [*specs_of(24), *specs_of(8, world="medium"), *specs_of(2, seasons=3)]
    deals += [*specs_of(6, tier="recruiter"), *specs_of(3, knowledge="kept")]
    windfalls = [*specs_of(12), *specs_of(6, seasons=3), *specs_of(6, tier="recruiter")]
    return _trials(deals_in, "tuning", deals) + _trials(windfalls_in, "tuning", windfalls)


def fitted(trials: Sequence[Trial]) -> Fit:
    """Return the constants whose prices come nearest to the trials' real gains."""
    real = np.array([trial.real for trial in trials])
    kinds = np.array([str(trial.kind) for trial in trials])
    # A trial's noise grows with the seasons that are left.
    noise = np.array([len(trial.before.squads) if trial.before else 1 for trial in trials])

    def misses(logs: np.ndarray) -> np.ndarray:
        each = (_priced(trials, Fit(*np.exp(logs) * FITTED)) - real) / noise
        biases = [_BIAS * each[kinds == kind].mean() for kind in (Cause.SIGNINGS, Cause.SALES)]
        return np.concatenate([each, biases, _PULL * logs])

    found = least_squares(misses, np.zeros(len(FITTED)), loss="soft_l1", f_scale=4, ftol=3e-4)
    return Fit(*(float(f"{x:.3g}") for x in np.exp(found.x) * FITTED))


def deal_prices() -> None:
    cases = {
        "Manager, one season": specs_of(70),
        "Manager, three seasons": specs_of(4, seasons=3),
        "Recruiter": specs_of(20, tier="recruiter"),
        "Manager in fog": specs_of(12, knowledge="kept"),
    }
    rows = []
    for name, specs in cases.items():
        trials = _trials(deals_in, SALT, specs)
        for kind in (Cause.SIGNINGS, Cause.SALES):
            if own := [trial for trial in trials if trial.kind == kind]:
                real, priced = np.array([trial.real for trial in own]), np.array(_priced(own))
                means = (real.mean(), priced.mean(), np.mean([trial.unpriced for trial in own]))
                error = f"±{1.96 * (priced - real).std() / len(own) ** 0.5:.2f}"
                rows.append([name, kind, f"{len(own):,}", *(f"{x:+z.2f}" for x in means), error])
    columns = ["expert as", "Deals", "Count", "Real gain", "Priced", "Unpriced", "Noise"]
    show("What expert's deals gain", columns, rows, "Points a deal, to the horizon.")


def _candidates(simulation: Simulation, expert: ExpertScript) -> Iterator[Table[Command]]:
    """Yield the moves that a trainer is offered, in the order in which ties are broken."""
    view, moves = unpack(simulation.view()), (expert(simulation), reference(simulation))
    yield from (*moves, command(Verb.CONTINUE))
    for bid in (move[0] for move in moves if move[0].verb == Verb.MAKE_BID):
        for fee in (min(2 * bid.amount, view.transfer_budget), view.transfer_budget):
            yield command(Verb.MAKE_BID, bid.player, amount=fee)
    for offer in view.offers[: view.offer_count]:
        if offer.can_sell:
            yield command(Verb.ACCEPT_OFFER, offer.player, offer.number)


def _gap_of_best_rewarded(priced: bool, spec: EpisodeSpec) -> float:
    expert = ExpertScript(rules := rules_for(spec))

    def best(simulation: Simulation) -> Table[Command]:
        moves = list(_candidates(simulation, expert))
        values = Valuer(family=Family.TRAINING, priced=priced).totals(simulation, moves)
        return moves[int(np.argmax(values))]

    own, experts = (score_from(Simulation(spec, rules, SALT), each) for each in (best, expert))
    return own - experts


def best_rewarded() -> None:
    specs = specs_of(24, (Scenario.REBUILD,))
    index = pd.MultiIndex.from_tuples(
        [(s.scenario, s.seed) for s in specs], names=["scenario", "seed"]
    )
    rows = []
    for name, priced in (("Priced", True), ("Unpriced", False)):
        gaps = pd.Series(in_parallel(partial(_gap_of_best_rewarded, priced), specs), index)
        rows.append([name, interval(mean(gaps), "+z.1f")])
    note = f"Points a season in rebuild, on {len(specs)} worlds. A tie goes to expert's move."
    show("Always taking the best-rewarded move", ["Rewards", "Gap to expert"], rows, note)


PARTS: dict[str, Callable[[], None]] = {
    "fit-prices": lambda: print(fitted(tuning_trials())),
    "deal-prices": deal_prices,
    "best-rewarded": best_rewarded,
}
