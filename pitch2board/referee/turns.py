"""Playing one turn of a league, and building the turn's line for the league's journal."""

from collections.abc import Iterator, Mapping

from pitch2board.engine.football import PERIODS
from pitch2board.game.actions import CONTINUE, Action, to_command
from pitch2board.game.core.seat import IN_MATCH, MATCHDAY, Effect
from pitch2board.game.league import League, Move
from pitch2board.game.names import club_name, date_of, player_id, player_name
from pitch2board.game.simulation import Appraisal
from pitch2board.jit.records import as_array
from pitch2board.journal.turns import Contest, Meeting, Place, Turn


def play_turn(
    league: League, actions: Mapping[int, Action | None], baselines: Mapping[int, Action]
) -> tuple[Turn, dict[int, Appraisal]]:
    """Play the due seats' `actions`, and appraise those of the seats that have a baseline."""
    world, first = league.games[0].world, league.seats[0]
    season, day, finished = int(world.season), int(world.day), first.finished
    in_a_match = first.decision in (MATCHDAY, IN_MATCH)
    moves = {
        seat: Move(
            to_command(action or CONTINUE),
            to_command(baselines[seat]) if seat in baselines else None,
        )
        for seat, action in sorted(actions.items())
    }
    appraisals = league.decide(moves)
    contests = list(_contests(league, moves))
    divisions = as_array(league.games)["world"]["clubs"]["division"][0].tolist()
    league.advance()
    has_results = in_a_match and first.match.period == PERIODS
    turn = Turn(
        season=season + 1,
        date=date_of(season, day).isoformat(),
        actions={seat: action and action.as_dict() for seat, action in sorted(actions.items())},
        digest=league.digest,
        contests=contests,
        meetings=list(_meetings(league, divisions)) if has_results else [],
        table=_final_table(league) if first.finished > finished else [],
    )
    return turn, appraisals


def _contests(league: League, moves: Mapping[int, Move]) -> Iterator[Contest]:
    seats = as_array(league.seats)
    verdicts = seats["verdict"][["effect", "player", "amount"]].tolist()
    for seat in moves:
        effect, player, fee = verdicts[seat]
        if effect != Effect.SIGNED:
            continue
        beaten = [other for other in moves if verdicts[other][:2] == (Effect.OUTBID, player)]
        following = [
            other
            for other, state in enumerate(seats)
            if other not in (seat, *beaten)
            and player in state["dossiers"]["number"][: state["dossier_count"]]
        ]
        if beaten or following:
            yield Contest(
                player_id=player_id(player),
                player_name=player_name(player),
                seat=seat,
                fee=fee,
                outbid={other: moves[other].commands[0].amount for other in beaten},
                following=following,
            )


def _meetings(league: League, divisions: list[int]) -> Iterator[Meeting]:
    """Yield the matches just played between seats. `divisions` has each club's on that day."""
    clubs, sides = as_array(league.seats)["club"].tolist(), as_array(league.seats)["match"]["sides"]
    for seat, (home, away) in enumerate(sides["club"].tolist()):
        if home == clubs[seat] and away in clubs:
            yield Meeting(
                seats=(seat, clubs.index(away)),
                goals=sides["tally"]["goals"][seat].tolist(),
                division=divisions[home] % 2 + 1,
            )


def _final_table(league: League) -> list[Place]:
    world = league.games[0].world
    clubs = list(world.clubs[: world.club_count])
    shown = {club.finish.division for club in clubs if club.office}
    places = (
        Place(
            division=club.finish.division % 2 + 1,
            position=club.finish.position,
            club=club_name(club.number),
            seat=club.office - 1 if club.office else None,
            won=club.finish.record.won,
            drawn=club.finish.record.drawn,
            lost=club.finish.record.lost,
            goals_for=club.finish.record.scored,
            goals_against=club.finish.record.conceded,
            points=club.finish.record.points,
        )
        for club in clubs
        if club.finish.division in shown
    )
    return sorted(places, key=lambda place: (place.division, place.position))
