"""The game in a terminal: show a decision, then read commands until one submits an action."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from rich import box
from rich.console import Console, Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from pitch2board.game.actions import CONTINUE, Action
from pitch2board.game.choices import (
    Draft,
    Recap,
    checked,
    forgone,
    misplaced,
    places_after,
    surprises,
    typed_action,
)
from pitch2board.game.observation import Observation
from pitch2board.game.referee.referee import Referee
from pitch2board.game.screen import Screen, ScreenSection, board_goal, introduction, row, screen_of
from pitch2board.game.text.prompts import rules_text
from pitch2board.game.text.replies import UnreadableError
from pitch2board.game.text.tables import by_position
from pitch2board.inputs import InputError, unknown
from pitch2board.journal.manifest import AgentCard
from pitch2board.output import counted, single_line
from pitch2board.runs.solo import Venue
from pitch2board.sim.engine.football import ELEVEN
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import (
    DecisionKind,
    Facility,
    Formation,
    PlayStyle,
    is_relegated,
    squash,
)

_COLOURS = {"": "", "gain": "green", "warn": "yellow", "loss": "red"}
_WORDS = {"Name", "Team", "Club", "From", "Notes", "Against", "Played", "Met", "Command", "Does"}
# Headings and cells are cut short, so that every table fits in 80 columns.
_SHORT_HEADINGS = {
    "Morale": "Mor",
    "Goals": "Gls",
    "Yellows": "Yel",
    "Scouted": "Scout",
    "Potential": "Pot",
}
_SHORT_HEADINGS |= {"Goalkeeping": "Gk", "Pace": "Pac", "Stamina": "Sta", "Passing": "Pas"}
_SHORT_HEADINGS |= {"Dribbling": "Dri", "Shooting": "Sho", "Defending": "Def", "Heading": "Hea"}
_CLUB_LETTERS = 4

# `MOVES` submit an action, and `EDITS` only change the draft. For each command: its arguments, its
# help text, and the action that must be allowed for `help` to list it.
MOVES = {
    "go": ("", "submit your draft, if it differs from the plan, and move on", "Continue"),
    "continue": ("", "move on and change nothing (also: c)", "Continue"),
    "wait": ("", "continue, and skip market days until there is news", "Scout"),
    "sub": ("OFF ON", "make a substitution", "Substitute"),
    "scout": ("PLAYER", "send a scout to a player on the market", "Scout"),
    "bid": ("PLAYER FEE", "bid for a player, such as: bid 4 12.5m", "MakeBid"),
    "accept": ("[OFFER]", "accept an offer and sell the player", "AcceptOffer"),
    "reject": ("[OFFER]", "turn an offer down", "RejectOffer"),
    "counter": ("[OFFER] FEE", "answer an offer by asking for a higher fee", "CounterOffer"),
    "list": ("PLAYER", "put one of your players up for sale", "ListPlayer"),
    "renew": ("[PLAYER] YEARS", "extend a contract that ends this season", "RenewContract"),
    "search": ("POSITION", "fill the market list with one position, or: any", "SearchMarket"),
    "invest": ("FACILITY", "build the next level of: " + ", ".join(Facility), "Invest"),
}
EDITS = {
    "swap": ("OUT IN ...", "change players in the draft, such as: swap 3 5 12 14", "SetLineup"),
    "pick": ("PLAYER ...", "name up to eleven; your assistant fills the rest", "SetLineup"),
    "style": ("STYLE", ", ".join(PlayStyle), "Continue"),
    "formation": ("FORMATION", ", ".join(Formation), "Continue"),
    "undo": ("", "drop the draft", "Continue"),
}

with suppress(ImportError):
    import readline  # noqa: F401  (gives `input` line editing and history)

_SHORT_COMMANDS = {
    "c": "continue",
    "g": "go",
    "s": "squad",
    "m": "market",
    "t": "table",
    "o": "opponent",
}
_SHORT_COMMANDS |= {"q": "quit", "exit": "quit", "h": "help", "?": "help", "tactics": "style"}
_HINTS = {
    DecisionKind.MATCHDAY: "swap, pick, style or formation; then go. Any move starts the match.",
    DecisionKind.IN_MATCH: "sub; or style or formation, then go",
    DecisionKind.OFFER: "accept, reject, counter FEE, or c",
    DecisionKind.CONTRACT: "renew YEARS, or c",
    DecisionKind.MARKET: "scout PLAYER, bid PLAYER FEE, c, or wait",
}


def drawn(section: ScreenSection, number_of: Callable[[str], int]) -> RenderableType:
    """Render a section with rich: as a table if it has rows, and otherwise as a panel of text.

    `number_of` maps a row's key, the id of a player or offer, to the number that a person types.
    """
    title = Text(section.title, "bold")
    if not section.rows:
        body = Text("\n".join(section.lines))
        return Panel(body, title=title, title_align="left", border_style=_COLOURS[section.tone])
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    table.collapse_padding, table.show_edge, table.padding = True, False, (0, 0)
    numbered = section.rows[0].key is not None
    for name in ("#", *section.columns) if numbered else section.columns:
        table.add_column(
            _SHORT_HEADINGS.get(name, name),
            justify="left" if name in _WORDS else "right",
            overflow="crop" if name == "Club" else "fold",
            no_wrap=name == "Club",
            max_width=_CLUB_LETTERS if name == "Club" else None,
        )
    for line in section.rows:
        cells = [Text(cell.text, _COLOURS[cell.tone]) for cell in line.cells]
        number = [str(number_of(line.key))] if line.key else []
        table.add_row(*number, *cells, style="bold" if line.marked else "")
    return Group(table, Text(section.note, "dim")) if section.note else table


class NumberedList:
    """Numbers the players or offers in one list. A number never changes and is never reused."""

    def __init__(self, where: str) -> None:
        self._where = where
        self._numbers: dict[str, int] = {}
        self.names: dict[str, str] = {}
        """The player's name for each entry that is on the list now, keyed by the entry's id."""

    def __getitem__(self, identifier: str) -> int:
        return self._numbers[identifier]

    def update(self, present: Iterable[tuple[str, str]]) -> None:
        self.names = dict(present)
        for identifier in self.names:
            self._numbers.setdefault(identifier, len(self._numbers) + 1)

    def find(self, given: str) -> str:
        """Return the id of the one entry whose number, id or surname is `given`.

        Raises `InputError` if no entry matches, or several do.
        """
        found = [
            identifier
            for identifier, name in self.names.items()
            if given.lower()
            in (str(self[identifier]), identifier.lower(), name.split()[-1].lower())
        ]
        if len(found) == 1:
            return found[0]
        if found:
            numbers = " and ".join(str(self[identifier]) for identifier in found)
            raise InputError(f"{given!r:.30} could be numbers {numbers}; use the number")
        if given in map(str, self._numbers.values()):
            raise InputError(f"number {given} is no longer {self._where}")
        raise InputError(
            f"{given!r:.30} is not one {self._where}; use the number in the first column"
        )


class Numbering:
    def __init__(self, shown: Iterable[Observation]) -> None:
        """Number the squad, the market and the offers, starting from the earlier observations.

        `shown` is every observation shown so far, so that a resumed game keeps its numbers.
        """
        self.squad, self.market = NumberedList("in your squad"), NumberedList("on the market")
        self.offers = NumberedList("among the offers")
        for seen in shown:
            self.see(seen)

    def see(self, seen: Observation) -> None:
        self.squad.update((player.id, player.name) for player in by_position(seen.squad))
        self.market.update((target.player_id, target.player_name) for target in seen.market)
        self.offers.update((offer.offer_id, offer.player_name) for offer in seen.offers)

    def __getitem__(self, identifier: str) -> int:
        lists = (self.squad, self.market, self.offers)
        return next(each[identifier] for each in lists if identifier in each.names)


def edited(
    draft: Draft, seen: Observation, numbers: Numbering, word: str, given: list[str]
) -> Draft:
    """Return the draft after applying `word`, a command in `EDITS`, with the arguments `given`."""
    if word == "undo":
        return Draft.of(seen)
    if not given or (word == "swap" and len(given) % 2):
        raise InputError(f"type: {word} {EDITS[word][0]}")
    if word == "style":
        found = [style for style in PlayStyle if squash(style).startswith(squash("".join(given)))]
        return replace(
            draft, style=found[0] if len(found) == 1 else PlayStyle.parse(" ".join(given))
        )
    if word == "formation":
        return replace(draft, formation=Formation.parse("".join(given)))
    if seen.live_match:
        raise InputError("in a match, change players with: sub OFF ON")
    players = named = [numbers.squad.find(each) for each in given]
    if word == "swap":
        players = list(draft.players)
        for typed, leaving, entering in zip(given[::2], named[::2], named[1::2], strict=True):
            if leaving not in players:
                raise InputError(f"{typed} is not among your picks; type: swap OUT IN")
            players[players.index(leaving)] = entering
    if len(set(players)) < len(players) or len(players) > ELEVEN:
        raise InputError("a line-up has up to eleven players, each named once")
    return replace(draft, players=players)


def move_for(
    seen: Observation, numbers: Numbering, word: str, given: list[str], model: type[Action] = Action
) -> Action:
    """Return the action for the typed command `word` and its arguments `given`.

    `word` is any command in `MOVES` except `go`. Raises `InputError` if the arguments are wrong.
    """
    usage, _, name = MOVES["continue" if word == "wait" else word]
    if word in ("scout", "bid", "accept", "reject", "counter") and seen.live_match:
        raise InputError(f"{word} cannot be done during a match")
    if word in ("accept", "reject", "counter", "renew") and len(given) == len(usage.split()) - 1:
        given = [_in_question(seen, word), *given]
    if len(given) != len(usage.split()):
        raise InputError(f"type: {word} {usage}")
    fields, parameters = {"action": name}, model.verbs[name].parameters
    if "offer_id" in parameters:  # the action also needs the offer's player
        offers = {offer.offer_id: offer for offer in seen.offers}
        offer = offers[numbers.offers.find(given[0])]
        given = [offer.player_id, offer.offer_id, *given[1:]]
    players = numbers.market if word in ("scout", "bid") else numbers.squad
    for key, typed in zip(parameters, given, strict=True):
        fields[key] = players.find(typed) if key.startswith("player") else typed
    return typed_action(fields, model)


def _in_question(seen: Observation, word: str) -> str:
    if seen.subject_id and seen.decision == ("contract" if word == "renew" else "offer"):
        return seen.subject_id
    if word != "renew" and len(seen.offers) == 1:
        return seen.offers[0].offer_id
    raise InputError(f"say which: {word} {MOVES[word][0]}")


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

    def _draw(self, sections: Iterable[ScreenSection]) -> None:
        for section in filter(None, sections):
            self._console.print(drawn(section, self._numbers.__getitem__))

    def _show_decision(self, screen: Screen, news: list[ScreenSection]) -> None:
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
            word = _SHORT_COMMANDS.get(word, word)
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
                topics[word]
                if any(topics[word])
                else [ScreenSection(word.title(), lines=["None."])]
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


def _help(seen: Observation, topics: list[str]) -> ScreenSection:
    rows = []
    for heading, commands in (("Takes the decision", MOVES), ("Free", EDITS)):
        rows.append(row(heading, "", marked=True))
        for word, (usage, does, verb) in commands.items():
            if verb in seen.allowed_actions:
                rows.append(row(f"  {word} {usage}", does))
    rows += [row("  to look", ", ".join(topics)), row("  quit", "the game is saved")]
    title = "Commands. A player is a number from the first column, or a surname."
    return ScreenSection(title, ("Command", "Does"), rows)
