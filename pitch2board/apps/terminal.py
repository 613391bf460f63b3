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

from pitch2board.game.actions import Action
from pitch2board.game.choices import Draft, HumanGame, tactics_of, typed_action
from pitch2board.game.editions import edition_showing
from pitch2board.game.observation import Observation
from pitch2board.game.referee.referee import Referee
from pitch2board.game.screen import ScreenSection, row
from pitch2board.game.text.prompts import exact_rules_text, rules_text
from pitch2board.game.text.replies import UnreadableError
from pitch2board.game.text.tables import by_position
from pitch2board.inputs import InputError, unknown
from pitch2board.journal.manifest import AgentCard
from pitch2board.output import counted, single_line
from pitch2board.runs.solo import Venue
from pitch2board.sim.engine.football import ELEVEN
from pitch2board.sim.spec import EpisodeSpec
from pitch2board.vocabulary import ATTRIBUTES, DecisionKind, choice_among, is_relegated, squash

with suppress(ImportError):
    import readline  # noqa: F401  (gives `input` line editing and history)

_COLOURS = {"": "", "gain": "green", "warn": "yellow", "loss": "red"}
_WORDS = {"Name", "Team", "Club", "From", "Notes", "Against", "Played", "Met", "Command", "Does"}
_WORDS |= {"Need", "Or need"}
# Headings and cells are cut short, so that every table fits in 80 columns.
_SHORT_HEADINGS = {"Goals": "Gls", "Scouted": "Scout", "Goalkeeping": "Gk"} | {
    heading: heading[:3]
    for heading in ("Morale", "Yellows", "Potential", *map(str.capitalize, ATTRIBUTES[:-1]))
}
_CLUB_LETTERS = 4

# `_MOVES` submit an action, and `_EDITS` only change the draft. For each command: its arguments,
# its help text, and the action that must be allowed for `help` to list it.
Commands = dict[str, tuple[str, str, str]]
_MOVES = {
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
}
_EDITS = {
    "swap": ("OUT IN ...", "change players in the draft, such as: swap 3 5 12 14", "SetLineup"),
    "pick": ("PLAYER ...", "name up to eleven; your assistant fills the rest", "SetLineup"),
}
_SHORT_COMMANDS = {"c": "continue", "g": "go", "s": "squad", "m": "market", "t": "table"}
_SHORT_COMMANDS |= {"o": "opponent", "q": "quit", "exit": "quit", "h": "help", "?": "help"}
_SHORT_COMMANDS |= {"tactics": "style"}
_HINTS = {
    DecisionKind.MATCHDAY: "swap, pick, {}; then go. Any move starts the match.",
    DecisionKind.IN_MATCH: "sub; or {}, then go",
    DecisionKind.OFFER: "accept, reject, counter FEE, or c",
    DecisionKind.CONTRACT: "renew YEARS, or c",
    DecisionKind.MARKET: "scout PLAYER, bid PLAYER FEE, c, or wait",
}


def _moves(seen: Observation) -> Commands:
    """Return the terminal commands that submit an action in this version of the game."""
    found = dict(_MOVES)
    for name, verb in edition_showing(seen).action.verbs.items():
        if name not in Action.verbs:
            word, does = verb.command or (name.lower(), "")
            found[word] = " ".join(each.word.upper() for each in verb.needs), does, name
    return found


def _edits(seen: Observation) -> Commands:
    """Return the typed commands that change only the unsubmitted line-up or tactics."""
    found = dict(_EDITS)
    for each in tactics_of(seen).values():
        found[each.word] = each.word.upper(), ", ".join(each.choices), "Continue"
    return found | {"undo": ("", "drop the draft", "Continue")}


def _drawn(section: ScreenSection, number_of: Callable[[str], int]) -> RenderableType:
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


class _NumberedList:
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
    """The numbers that a person types to name a player in the squad or the market, or an offer."""

    def __init__(self, shown: Iterable[Observation]) -> None:
        """`shown` is every observation shown so far, so that a resumed game keeps its numbers."""
        self.squad, self.market = _NumberedList("in your squad"), _NumberedList("on the market")
        self.offers = _NumberedList("among the offers")
        self.see(shown)

    def see(self, shown: Iterable[Observation]) -> None:
        for seen in shown:
            self.squad.update((player.id, player.name) for player in by_position(seen.squad))
            self.market.update((target.player_id, target.player_name) for target in seen.market)
            self.offers.update((offer.offer_id, offer.player_name) for offer in seen.offers)

    def __getitem__(self, identifier: str) -> int:
        lists = (self.squad, self.market, self.offers)
        return next(each[identifier] for each in lists if identifier in each.names)


def _edited(
    draft: Draft, seen: Observation, numbers: Numbering, word: str, given: list[str]
) -> Draft:
    """Return the unsubmitted plan as changed by a typed command, such as `swap 3 5`."""
    if word == "undo":
        return Draft.of(seen)
    if not given or (word == "swap" and len(given) % 2):
        raise InputError(f"type: {word} {_edits(seen)[word][0]}")
    for name, parameter in tactics_of(seen).items():
        if parameter.word == word:
            typed, what = " ".join(given), name.replace("_", " ")
            found = [each for each in parameter.choices if squash(each).startswith(squash(typed))]
            chosen = found[0] if len(found) == 1 else choice_among(what, typed, parameter.choices)
            return replace(draft, tactics=draft.tactics | {name: chosen})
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


def move_for(seen: Observation, numbers: Numbering, word: str, given: list[str]) -> Action:
    """Parse a typed command `word`, such as `bid`, and its arguments `given` into a game action.

    It does not handle `go`. Raises `InputError` if the arguments are wrong.
    """
    usage, _, name = _moves(seen)["continue" if word == "wait" else word]
    model = edition_showing(seen).action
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
    for key, typed in zip(parameters, given, strict=False):
        fields[key] = players.find(typed) if key.startswith("player") else typed
    return typed_action(fields, model)


def _in_question(seen: Observation, word: str) -> str:
    if seen.subject_id and seen.decision == ("contract" if word == "renew" else "offer"):
        return seen.subject_id
    if word != "renew" and len(seen.offers) == 1:
        return seen.offers[0].offer_id
    raise InputError(f"say which: {word} {_MOVES[word][0]}")


def play_in_terminal(venue: Venue, card: AgentCard, spec: EpisodeSpec, repeat: int) -> bool:
    """Start or resume a game. Returns whether the person played it to its end."""
    console = Console(markup=False, highlight=False, emoji=False)
    with venue.episode(card, spec, repeat) as referee:
        _Session(referee, console).run()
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


class _Session:
    def __init__(self, referee: Referee, console: Console) -> None:
        shown = list(referee.shown_before())
        self._game, self._print = HumanGame(referee, shown), console.print
        self._numbers = Numbering([*shown, self._game.seen])
        self._draft, self._waiting = Draft.of(self._game.seen), False
        self._warned_of: Action | None = None

    def run(self) -> None:
        """Play until the episode ends, or the person quits."""
        game, show = self._game, self._print
        show("One action a decision. Type help for the commands, and rules for how the game works.")
        while not game.seen.done:
            self._draft, self._warned_of = Draft.of(game.seen), None
            self._show_decision()
            if (action := self._ask()) is None:
                return
            self._numbers.see(shown := game.take(action, self._waiting))
            waited = f"You waited through {counted(len(shown), 'market day')}."
            show(waited if self._waiting else game.seen.last_action_result, style="bold")
        self._draw(*game.recap(), *game.screen.topics()["table"])

    def _draw(self, *sections: ScreenSection) -> None:
        for section in filter(None, sections):
            self._print(_drawn(section, self._numbers.__getitem__))

    def _show_decision(self) -> None:
        game, screen, seen = self._game, self._game.screen, self._game.seen
        standing = screen.standing()
        lines = [*standing.lines, f"Next: {seen.next_fixture or 'summer'}", game.board_goal()]
        self._draw(screen.introduction(), *game.recap(), replace(standing, lines=lines))
        if seen.is_matchday:
            self._draw(
                *screen.live()
                or [
                    screen.squad(),
                    *screen.opponent(),
                    *screen.beside("team"),
                    *screen.beside("plan"),
                ]
            )
            self._show_draft()
        elif seen.decision is DecisionKind.CONTRACT and (subject := seen.subject_id):
            self._draw(screen.contracts())
            name = self._numbers.squad.names[subject]
            self._print(f"Number {self._numbers[subject]}, {name}, leaves in June.")
        elif seen.decision is DecisionKind.MARKET:
            self._draw(screen.market(), screen.offers())
        else:
            self._draw(screen.offers())
        for offer in seen.offers:
            if offer.offer_id == seen.subject_id:
                self._print(f"{offer.from_team} have made an offer for {offer.player_name}.")
        if cost := game.forgone():
            self._print(cost)
        *others, last = (each.word for each in tactics_of(seen).values())
        hint = _HINTS[seen.decision or DecisionKind.MATCHDAY]
        self._print(hint.format(f"{', '.join(others)} or {last}"), style="dim")

    def _show_draft(self) -> None:
        draft, game, show = self._draft, self._game, self._print
        name = "Draft (go takes it)" if draft.is_changed(game.seen) else "Plan"
        show(f"{name}: {', '.join(reversed(draft.tactics.values()))}", style="bold")
        if not game.seen.live_match:
            named = " ".join(str(self._numbers[player]) for player in draft.players)
            show("\n".join([f"Players: {named}", *game.screen.plan_notes()]))
        action = draft.action(game.seen)
        places = game.places_after(action).items()
        show("Places: " + ", ".join(f"{self._numbers[who]} {place}" for who, place in places))
        for note in game.surprises(draft) + game.misplaced(action):
            show(note, style="yellow")

    def _ask(self) -> Action | None:
        while True:
            try:
                line = input(f"{self._game.seen.decision}> ")
            except (EOFError, KeyboardInterrupt):
                return None
            # A comma separates words, unless it is a thousands separator.
            word, *given = re.sub(r",(?!\d{3}\b)", " ", line).lower().split() or [""]
            word = _SHORT_COMMANDS.get(word, word)
            if word == "quit":
                return None
            try:
                if word and (action := self._obey(word, given)):
                    return action
            except (InputError, UnreadableError) as error:
                self._print(single_line(str(error)), style="red")

    def _obey(self, word: str, given: list[str]) -> Action | None:
        """Carry out one typed command. Return the action to submit, or None if it submits none."""
        game, seen = self._game, self._game.seen
        if word in _moves(seen):
            return self._move(word, given)
        topics = game.screen.topics()
        topics["squad"] = [game.screen.squad(game.places_after(self._draft.action(seen)))]
        looks = [*topics, "rules"]
        if word in topics:
            nothing = [ScreenSection(word.title(), lines=["None."])]
            self._draw(*topics[word] if any(topics[word]) else nothing)
        elif word in _edits(seen):
            self._draft = _edited(self._draft, seen, self._numbers, word, given)
            self._show_draft()
        elif word == "rules":
            setting = game.episode.spec, game.episode.rules
            self._print(f"{exact_rules_text(*setting)}\n\nIN SHORT\n\n{rules_text(*setting)}")
        elif word == "help":
            self._draw(_help(seen, looks))
        elif (
            seen.live_match and word in edition_showing(seen).action.verbs["SetTactics"].parameters
        ):
            raise InputError(f"the {word} cannot be changed during a match")
        else:
            raise unknown("command", word, [*_moves(seen), *_edits(seen), *looks, "help", "quit"])
        return None

    def _move(self, word: str, given: list[str]) -> Action:
        seen = self._game.seen
        if word == "wait" and seen.decision is not DecisionKind.MARKET:
            raise InputError("wait is for market days; type c to go on")
        if word == "go":
            if given:
                raise InputError("type go by itself")
            action = self._draft.action(seen)
        elif self._draft.is_changed(seen):
            raise InputError(
                "a decision takes one action, and you have a draft, so nothing was done; type go "
                f"to play the draft, or undo to drop it and then {word} again"
            )
        else:
            action = move_for(seen, self._numbers, word, given)
        try:
            self._game.check(action)
        except InputError as refusal:
            raise InputError(f"{' '.join([word, *given])} is not allowed: {refusal}") from None
        # A draft's places were shown as it was edited.
        notes = [] if word == "go" else self._game.misplaced(action, newly=True)
        if notes and action != self._warned_of:
            self._warned_of = action
            raise InputError(f"Nothing is done yet. {' '.join(notes)} Type it again to go ahead.")
        self._waiting = word == "wait"
        return action


def _help(seen: Observation, topics: list[str]) -> ScreenSection:
    rows = []
    for heading, commands in (("Takes the decision", _moves(seen)), ("Free", _edits(seen))):
        rows.append(row(heading, "", marked=True))
        for word, (usage, does, verb) in commands.items():
            if verb in seen.allowed_actions:
                rows.append(row(f"  {word} {usage}", does))
    rows += [row("  to look", ", ".join(topics)), row("  quit", "the game is saved")]
    title = "Commands. A player is a number from the first column, or a surname."
    return ScreenSection(title, ("Command", "Does"), rows)
