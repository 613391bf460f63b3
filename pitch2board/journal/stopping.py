"""The stopping rule of `--precision`, as a run's manifest stores it."""

from pydantic import BaseModel, ConfigDict

from pitch2board.basics.vocabulary import Scenario
from pitch2board.settings.spec import EpisodeSpec

FEWEST_SEEDS = 3
CellKey = tuple[str, EpisodeSpec]  # an agent's label, and a setting


def setting_in(spec: EpisodeSpec) -> EpisodeSpec:
    """Return `spec` with a fixed world, so that the specs of one setting are all equal."""
    return spec.model_copy(update={"scenario": Scenario.CRISIS, "seed": 0})


class StoppingRule(BaseModel):
    """One agent plays one setting seed by seed, until its gaps are known to `points`."""

    model_config = ConfigDict(frozen=True)

    agent: str
    setting: EpisodeSpec
    """The setting, as `setting_in` gives it. Its scenario and seed mean nothing."""
    points: float
    """Play stops once the gap's 95% CI is within ± this many luck-free points a season."""
    against: tuple[str, ...]
    """The agents to whom the gaps are measured."""
    seeds: tuple[int, ...]
    """The most that may be played, in order."""
    scenarios: tuple[Scenario, ...]
    repeats: int
    least: int = FEWEST_SEEDS
    """How many seeds are played whatever the gaps. It covers any begun before the rule was set."""

    @property
    def cell(self) -> CellKey:
        return self.agent, self.setting

    def specs_of(self, seed: int) -> list[EpisodeSpec]:
        return [
            self.setting.model_copy(update={"scenario": scenario, "seed": seed})
            for scenario in self.scenarios
        ]
