"""What a report says of a run that played fewer seeds than it might have."""

from collections.abc import Callable, Iterator

from pitch2board.analysis.cells import Cell, cells_of, differences, scenarios_of, setting_of
from pitch2board.analysis.runs import Row, Runs
from pitch2board.analysis.stopping import is_precise
from pitch2board.analysis.wording import ranges_text
from pitch2board.basics.printable import counted
from pitch2board.basics.vocabulary import REFERENCE_POLICY

_CAUSES = {"cap": "The spending cap", "interrupt": "An interrupt"}


def stop_notes(runs: Runs, subject: Callable[[str, Row], str]) -> Iterator[str]:
    """Yield the sentences on early stops. `subject` words an agent and its setting."""
    cells = cells_of(runs) if runs.manifest.stopped_by or runs.manifest.stopping else []
    others = [cell for cell in cells if cell.key["agent"] != runs.reference]
    if cut := [cell for cell in others if cell.uncounted is not None]:
        labels = list(dict.fromkeys(cell.key["agent"] for cell in cut))
        seeds = {seed for cell in cut for seed in cell.rows["seed"]}
        planned = {seed for cell in cut for seed in cell.whole.rows["seed"]}
        everyone = {cell.key["agent"] for cell in others} == set(labels)
        yield (
            f"{_CAUSES[runs.manifest.stopped_by[labels[0]]]} stopped the run, so the results"
            f"{'' if everyone else ' for ' + ', '.join(labels)} are of its leading complete seeds: "
            f"{len(seeds)} of {len(planned)} ({ranges_text(seeds)})."
        )
    ruled = [(cell, cell.rule) for cell in cells if cell.rule and cell.whole.complete]
    for points in dict.fromkeys(rule.points for _, rule in ruled):
        own = [cell for cell, rule in ruled if rule.points == points]
        unknown = [(cell, _unknown_gaps(cell, cells, points)) for cell in own]
        for cell, rivals in (each for each in unknown if each[1]):
            played = counted(cell.rows["seed"].nunique(), "seed")
            start, gap = subject(cell.key["agent"], cell.key), f"its gap to {' and '.join(rivals)}"
            yield f"{start} did not reach ±{points:g} for {gap} in {played}."
        known = [cell for cell, rivals in unknown if not rivals]
        judged = [cell for cell in known if cell.rule and cell.rule.least < len(cell.rule.seeds)]
        if seeds := {cell.rows["seed"].nunique() for cell in judged}:
            start = "Elsewhere, play" if any(rivals for _, rivals in unknown) else "Play"
            span = f"{min(seeds)} to {max(seeds)}" if len(seeds) > 1 else min(seeds)
            yield (
                f"{start} stopped once a gap was known to ±{points:g} points, after {span} seeds."
                + (" Agents are compared on the seeds that they share." if len(seeds) > 1 else "")
            )


def _unknown_gaps(cell: Cell, cells: list[Cell], points: float) -> list[str]:
    """Return the agents in the cell's rule to whom its gap is not known to `points`."""
    against, setting = cell.rule.against if cell.rule else (), setting_of(cell.key)
    gaps = {REFERENCE_POLICY: cell.values("expected_gap")} | {
        other.key["agent"]: differences(other, cell, "expected_gap")
        for other in cells
        if other.key["agent"] in against and setting_of(other.key) == setting
    }
    return [x for x in against if not is_precise(list(gaps[x]), scenarios_of(gaps[x]), points)]
