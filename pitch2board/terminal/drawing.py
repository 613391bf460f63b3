"""Drawing the sections of a screen with rich."""

from collections.abc import Callable

from rich import box
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from pitch2board.screens.sections import Section

_COLOURS = {"": "", "gain": "green", "warn": "yellow", "loss": "red"}
_WORDS = {"Name", "Team", "Club", "From", "Notes", "Against", "Played", "Met", "Command", "Does"}
# Headings and cells are cut short, so that every table fits in 80 columns.
_SHORT = {"Morale": "Mor", "Goals": "Gls", "Yellows": "Yel", "Scouted": "Scout", "Potential": "Pot"}
_SHORT |= {"Goalkeeping": "Gk", "Pace": "Pac", "Stamina": "Sta", "Passing": "Pas"}
_SHORT |= {"Dribbling": "Dri", "Shooting": "Sho", "Defending": "Def", "Heading": "Hea"}
_CLUB_LETTERS = 4


def drawn(section: Section, number_of: Callable[[str], int]) -> RenderableType:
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
            _SHORT.get(name, name),
            justify="left" if name in _WORDS else "right",
            overflow="crop" if name == "Club" else "fold",
            no_wrap=name == "Club",
            max_width=_CLUB_LETTERS if name == "Club" else None,
        )
    for row in section.rows:
        cells = [Text(cell.text, _COLOURS[cell.tone]) for cell in row.cells]
        number = [str(number_of(row.key))] if row.key else []
        table.add_row(*number, *cells, style="bold" if row.marked else "")
    return Group(table, Text(section.note, "dim")) if section.note else table
