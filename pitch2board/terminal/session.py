"""The terminal game's loop: show a decision, then read commands until one submits an action."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from rich.console import Console

from pitch2board.basics.errors import InputError, unknown
from pitch2board.basics.printable import counted, single_line
from pitch2board.basics.vocabulary import DecisionKind, is_relegated
from pitch2board.game.actions import CONTINUE, Action
from pitch2board.game.observation import Observation
from pitch2board.journal.manifest import AgentCard
from pitch2board.referee.referee import Referee
from pitch2board.running.solo import Venue
from pitch2board.screens.choices import Draft, checked, misplaced, places_after, surprises
from pitch2board.screens.passing import Recap, forgone
from pitch2board.screens.screen import Screen, board_goal, introduction, screen_of
from pitch2board.screens.sections import Section, row
from pitch2board.settings.spec import EpisodeSpec
from pitch2board.terminal.commands import EDITS, MOVES, edited, move_for
from pitch2board.terminal.drawing import drawn
from pitch2board.terminal.numbering import Numbering
from pitch2board.text.briefing import rules_text
from pitch2board.text.replies import UnreadableError

with suppress(ImportError):
    import readline  # noqa: F401  (gives `input` line editing and history)

_SHORT = {"c": "continue", "g": "go", "s": "squad", "m": "market", "t": "table", "o": "opponent"}
_SHORT |= {"q": "quit", "exit": "quit", "h": "help", "?": "help", "tactics": "style"}
_HINTS = {
    DecisionKind.MATCHDAY: "swap, pick, style or formation; then go. Any move starts the match.",
    DecisionKind.IN_MATCH: "sub; or style or formation, then go",
    DecisionKind.OFFER: "accept, reject, counter FEE, or c",
    DecisionKind.CONTRACT: "renew YEARS, or c",
    DecisionKind.MARKET: "scout PLAYER, bid PLAYER FEE, c, or wait",
}


def play_in_terminal(venue: Venue, card: AgentCard, spec: EpisodeSpec, repeat: int) -> bool:
    """Start or resume a game. Returns whether the person played it to its end."""
    console = Console(markup=False, highlight=False, emoji=False)
    with venue.episode(card, spec, repeat) as referee:
        Session(referee, console).run()
    if not referee.done:
        console.print(f"Saved in {venue.out}", soft_wrap=True)
        console.print("The same command goes on from here; --repeat 1 starts the world again.")
        return False
    going = venue.rules.league.promoted
    for own, reference in zip(referee.seasons, venue.reference_seasons(spec), strict=True):
        console.print(
            f"Season {own.season}: you scored {own.score:g}, and the script greedy "
            f"{reference.score:g}. Without match luck, your gap to it is "
            f"{own.expected_score - reference.expected_score:+z.1f} points."
            + (" You were relegated." if is_relegated(own.division, own.position, going) else "")
        )
    return True


class Session:
    def __init__(self, referee: Referee, console: Console) -> None:
        self._referee, self._console = referee, console
        self._draft, self._waiting = Draft.of(referee.observation), False
        shown = list(referee.shown_before())
        self._numbers = Numbering([*shown, referee.observation])
        self._recap = Recap(referee.episode, referee.decisions, shown)
        self._warned_of: Action | None = None
        self._goal = referee.rules.goal_for(referee.spec.scenario, referee.spec.tier)

    def run(self) -> None:
        """Play until the episode ends, or the person quits."""
        referee, show = self._referee, self._console.print
        show("One action a decision. Type help for the commands, and rules for how the game works.")
        screen = screen_of(referee.episode)
        while not referee.done:
            self._draft, self._warned_of = Draft.of(screen.seen), None
            self._show_decision(screen, [introduction(screen.seen), *self._recap.sections()])
            if (action := self._ask(screen)) is None:
                return
            self._submit(action)
            while self._waiting and self._recap.is_quiet():
                self._submit(CONTINUE)
            before, screen = screen.seen, screen_of(referee.episode)
            waited = f"You waited through {counted(screen.seen.step - before.step, 'market day')}."
            show(waited if self._waiting else screen.seen.last_action_result, style="bold")
        self._draw([*self._recap.sections(), *screen.topics()["table"]])

    def _submit(self, action: Action) -> None:
        self._recap.leave(self._referee.observation)
        self._referee.submit(action)
        self._numbers.see(self._referee.observation)

    def _draw(self, sections: Iterable[Section]) -> None:
        for section in filter(None, sections):
            self._console.print(drawn(section, self._numbers.__getitem__))

    def _show_decision(self, screen: Screen, news: list[Section]) -> None:
        seen, standing, show = screen.seen, screen.standing(), self._console.print
        more = [f"Next: {seen.next_fixture or 'summer'}", board_goal(self._goal)]
        self._draw([*news, replace(standing, lines=[*standing.lines, *more])])
        if seen.is_matchday:
            self._draw(screen.live() or [screen.squad(), *screen.opponent()])
            self._show_draft(screen)
        elif seen.decision is DecisionKind.CONTRACT and (subject := seen.subject_id):
            self._draw([screen.contracts()])
            name = self._numbers.squad.names[subject]
            show(f"Number {self._numbers[subject]}, {name}, leaves in June.")
        elif seen.decision is DecisionKind.MARKET:
            self._draw([screen.market(), screen.offers()])
        else:
            self._draw([screen.offers()])
        for offer in seen.offers:
            if offer.offer_id == seen.subject_id:
                show(f"{offer.from_team} have made an offer for {offer.player_name}.")
        if cost := forgone(self._referee.episode):
            show(cost)
        show(_HINTS[seen.decision or DecisionKind.MATCHDAY], style="dim")

    def _show_draft(self, screen: Screen) -> None:
        draft, episode, show = self._draft, self._referee.episode, self._console.print
        name = "Plan" if draft.same_as(Draft.of(screen.seen)) else "Draft (go takes it)"
        show(f"{name}: {draft.formation}, {draft.style}", style="bold")
        if not screen.seen.live_match:
            named = " ".join(str(self._numbers[player]) for player in draft.players)
            show("\n".join([f"Players: {named}", *screen.plan_notes()]))
        action = draft.action(screen.seen)
        places = places_after(action, episode).items()
        show("Places: " + ", ".join(f"{self._numbers[who]} {place}" for who, place in places))
        for note in surprises(draft, episode) + misplaced(action, episode):
            show(note, style="yellow")

    def _ask(self, screen: Screen) -> Action | None:
        while True:
            try:
                line = input(f"{screen.seen.decision}> ")
            except (EOFError, KeyboardInterrupt):
                return None
            # A comma separates words, unless it is a thousands separator.
            word, *given = re.sub(r",(?!\d{3}\b)", " ", line).lower().split() or [""]
            word = _SHORT.get(word, word)
            if word == "quit":
                return None
            try:
                if word and (action := self._obey(screen, word, given)):
                    return action
            except (InputError, UnreadableError) as error:
                self._console.print(single_line(str(error)), style="red")

    def _obey(self, screen: Screen, word: str, given: list[str]) -> Action | None:
        """Carry out one typed command. Return the action to submit, or None if it submits none."""
        referee, seen = self._referee, screen.seen
        topics = screen.topics()
        topics["squad"] = [screen.squad(places_after(self._draft.action(seen), referee.episode))]
        moves = [
            word for word, how in MOVES.items() if how[2] in referee.episode.edition.action.verbs
        ]
        if word in moves:
            return self._move(seen, word, given)
        if word in topics:
            self._draw(
                topics[word] if any(topics[word]) else [Section(word.title(), lines=["None."])]
            )
        elif word in EDITS:
            self._draft = edited(self._draft, seen, self._numbers, word, given)
            self._show_draft(screen)
        elif word == "rules":
            self._console.print(rules_text(referee.spec, referee.rules))
        elif word == "help":
            self._draw([_help(seen, [*topics, "rules"])])
        else:
            raise unknown("command", word, [*moves, *EDITS, *topics, "rules", "help", "quit"])
        return None

    def _move(self, seen: Observation, word: str, given: list[str]) -> Action:
        episode = self._referee.episode
        if word == "wait" and seen.decision is not DecisionKind.MARKET:
            raise InputError("wait is for market days; type c to go on")
        if word == "go":
            if given:
                raise InputError("type go by itself")
            action = self._draft.action(seen)
        elif not self._draft.same_as(Draft.of(seen)):
            raise InputError(
                "a decision takes one action, and you have a draft, so nothing was done; type go "
                f"to play the draft, or undo to drop it and then {word} again"
            )
        else:
            action = move_for(seen, self._numbers, word, given, episode.edition.action)
        try:
            checked(action, episode)
        except InputError as refusal:
            raise InputError(f"{' '.join([word, *given])} is not allowed: {refusal}") from None
        # A draft's places were shown as it was edited.
        notes = [] if word == "go" else misplaced(action, episode, newly=True)
        if notes and action != self._warned_of:
            self._warned_of = action
            raise InputError(f"Nothing is done yet. {' '.join(notes)} Type it again to go ahead.")
        self._waiting = word == "wait"
        return action


def _help(seen: Observation, topics: list[str]) -> Section:
    rows = []
    for heading, commands in (("Takes the decision", MOVES), ("Free", EDITS)):
        rows.append(row(heading, "", marked=True))
        for word, (usage, does, verb) in commands.items():
            if verb in seen.allowed_actions:
                rows.append(row(f"  {word} {usage}", does))
    rows += [row("  to look", ", ".join(topics)), row("  quit", "the game is saved")]
    title = "Commands. A player is a number from the first column, or a surname."
    return Section(title, ("Command", "Does"), rows)
