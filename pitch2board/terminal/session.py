"""The loop of the terminal game: show a decision, and read commands until one takes it."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from rich.console import Console, RenderableType
from rich.text import Text

from pitch2board.basics.errors import InputError, unknown
from pitch2board.basics.printable import single_line
from pitch2board.basics.vocabulary import DecisionKind, Tier
from pitch2board.game.actions import CONTINUE, Action
from pitch2board.game.fog import FogObservation
from pitch2board.game.observation import Observation
from pitch2board.referee.referee import Referee
from pitch2board.terminal import fog_screens, screens
from pitch2board.terminal.commands import EDITS, MOVES, Draft, move_for
from pitch2board.terminal.numbering import Numbering
from pitch2board.text.briefing import briefing
from pitch2board.text.replies import UnreadableError

with suppress(ImportError):
    import readline  # noqa: F401  (gives `input` line editing and history)

_SHORT = {"c": "continue", "g": "go", "s": "squad", "m": "market", "t": "table", "o": "opponent"}
_SHORT |= {"q": "quit", "exit": "quit", "h": "help", "?": "help", "tactics": "style"}
_HINTS = {
    DecisionKind.MATCHDAY: "swap, pick, style or formation; then go",
    DecisionKind.IN_MATCH: "sub; or style or formation, then go",
    DecisionKind.OFFER: "accept, reject, counter FEE, or c to let it wait",
    DecisionKind.CONTRACT: "renew YEARS, or c to let it run out",
    DecisionKind.MARKET: "scout PLAYER, bid PLAYER FEE, c, or wait",
}


class Session:
    def __init__(
        self, referee: Referee, console: Console, shown_before: Iterable[Observation]
    ) -> None:
        self._referee, self._console = referee, console
        self._draft, self._waiting = Draft.of(referee.observation), False
        self._numbers = Numbering(shown_before)
        self._goal = referee.rules.goal_for(referee.spec.scenario, referee.spec.tier)

    def run(self) -> None:
        """Until the episode ends, or the player quits."""
        referee, show = self._referee, self._console.print
        show("One action a decision. Type help for the commands, and rules for how the game works.")
        while not referee.done:
            before = referee.observation
            self._draft = Draft.of(before)
            self._numbers.see(before)
            self._waiting &= before.decision is DecisionKind.MARKET
            if self._waiting:
                for part in self._news(before):
                    show(part)
                referee.submit(CONTINUE)
                continue
            self._show_decision(before)
            if (action := self._ask(before)) is None:
                return
            show(screens.sentence(referee.submit(action).result), style="bold")
            after = referee.observation
            if isinstance(after, FogObservation) and after.match_report:
                show(fog_screens.match_report(after, after.match_report))
            elif before.is_matchday and not after.live_match:
                show(screens.match_report(before, after))
        show(screens.league(referee.observation))

    def _news(self, seen: Observation) -> list[RenderableType]:
        parts: list[RenderableType] = [*map(screens.sentence, seen.news)]
        if isinstance(seen, FogObservation) and seen.notices and not seen.live_match:
            parts += [fog_screens.notices(seen)] * (seen.records is None or seen.is_matchday)
        return parts

    def _show_decision(self, seen: Observation) -> None:
        numbers, draft = self._numbers, self._draft
        parts: list[RenderableType] = [screens.heading(seen, self._goal)]
        parts += self._news(seen)
        if seen.live_match:
            parts += [screens.live(numbers, seen.live_match), screens.plan(seen, numbers, draft)]
        elif seen.decision is DecisionKind.MATCHDAY:
            parts += [screens.squad(seen, numbers, draft), screens.opponent(seen)]
            parts.append(screens.plan(seen, numbers, draft))
        elif seen.decision is DecisionKind.CONTRACT and (subject := seen.subject_id):
            who = f"Number {numbers.squad[subject]}, {numbers.squad.names[subject]}"
            parts += [screens.contracts(seen, numbers), Text(f"{who}, leaves in June.")]
        else:
            parts += [screens.market(seen, numbers)] * (seen.decision is DecisionKind.MARKET)
            parts += [screens.offers(seen, numbers)] * bool(seen.offers)
        if new := [offer for offer in seen.offers if offer.offer_id == seen.subject_id]:
            parts.append(Text(f"{new[0].from_team} have made an offer for {new[0].player_name}."))
        for part in parts:
            self._console.print(part)
        self._console.print(_HINTS[seen.decision or DecisionKind.MATCHDAY], style="dim")

    def _ask(self, seen: Observation) -> Action | None:
        while True:
            try:
                line = input(f"{seen.decision}> ")
            except (EOFError, KeyboardInterrupt):
                return None
            # A comma parts words, except between thousands.
            word, *given = re.sub(r",(?!\d{3}\b)", " ", line).lower().split() or [""]
            word = _SHORT.get(word, word)
            if word == "quit":
                return None
            try:
                if word and (action := self._obey(seen, word, given)):
                    return action
            except (InputError, UnreadableError) as error:
                self._console.print(single_line(str(error)), style="red")

    def _obey(self, seen: Observation, word: str, given: list[str]) -> Action | None:
        views, model = self._views(seen), self._referee.episode.edition.action
        moves = [move for move, (*_, verb) in MOVES.items() if verb in model.verbs]
        if word in views:
            self._console.print(views[word]())
        elif word in EDITS:
            self._draft.edit(seen, self._numbers, word, given)
            self._console.print(screens.plan(seen, self._numbers, self._draft))
        elif word in moves:
            if word == "go" and given:
                raise InputError("type go by itself")
            if word != "go" and self._draft != Draft.of(seen):
                self._draft = Draft.of(seen)
                raise InputError(
                    "a decision takes one action, so the draft is dropped; repeat this command"
                )
            action = (
                self._draft.action(seen)
                if word == "go"
                else move_for(seen, self._numbers, word, given, model)
            )
            if refusal := self._referee.episode.refusal_of(action):
                reason = self._numbers.with_names(refusal.partition("; use an id")[0])
                raise InputError(f"{' '.join([word, *given])} is not allowed: {reason}")
            self._waiting = word == "wait"
            return action
        else:
            raise unknown("command", word, [*moves, *EDITS, *views, "quit"])
        return None

    def _views(self, seen: Observation) -> dict[str, Callable[[], RenderableType]]:
        views: dict[str, Callable[[], RenderableType]] = {
            "squad": lambda: screens.squad(seen, self._numbers, self._draft),
            "attributes": lambda: screens.attributes(seen, self._numbers),
            "opponent": lambda: screens.opponent(seen),
            "fixtures": lambda: screens.fixtures(seen),
            "results": lambda: screens.results("Our results, latest first", seen.recent_results),
            "table": lambda: screens.league(seen),
        }
        if seen.tier is not Tier.COACH:
            views |= {"market": lambda: screens.market(seen, self._numbers)}
            views |= {"contracts": lambda: screens.contracts(seen, self._numbers)}
        if seen.tier is Tier.MANAGER:
            views |= {"offers": lambda: screens.offers(seen, self._numbers)}
        if isinstance(seen, FogObservation):
            views |= {"notices": partial(fog_screens.notices, seen)}
            views |= {"records": partial(fog_screens.records, seen, self._numbers)}
            if seen.tier is not Tier.COACH:
                views |= {"scouted": partial(fog_screens.scouted, seen, self._numbers)}
            if seen.facilities:
                views |= {"facilities": partial(fog_screens.facilities, seen)}
        text = briefing(self._referee.spec, self._referee.rules).partition("# Actions")[0]
        return views | {"rules": lambda: Text(text), "help": lambda: _help(seen, list(views))}


def _help(seen: Observation, views: list[str]) -> RenderableType:
    def rows(commands: dict[str, tuple[str, str, str]]) -> list[tuple[str, str]]:
        allowed = {word: how for word, how in commands.items() if how[2] in seen.allowed_actions}
        return [(f"  {word} {usage}", does) for word, (usage, does, _) in allowed.items()]

    return screens.table(
        "Commands. A player is a number from the first column, or a surname.",
        "Command Does",
        [
            (Text("Takes the decision", "bold"), ""),
            *rows(MOVES),
            (Text("Free", "bold"), ""),
            *rows(EDITS),
            ("  to look", ", ".join([*views, "rules"])),
            ("  quit", "the game is saved"),
        ],
    )
