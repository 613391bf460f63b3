"""`p2b report`: a run's results as plain text, JSON, CSV, markdown, LaTeX or HTML."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pitch2board.analysis.runs import Runs
from pitch2board.inputs import InputError
from pitch2board.output import counted, single_line
from pitch2board.reports import comparisons as comparisons  # which adds its tables to `TABLES`
from pitch2board.reports.answers import OPENING, answers, note_on_words, spending_text
from pitch2board.reports.data import as_csv, as_json
from pitch2board.reports.methods import methods
from pitch2board.reports.table import (
    ReportTable,
    as_latex,
    as_markdown,
    as_table,
    latex_text,
    markdown_text,
    pruned,
    wrapped,
)
from pitch2board.reports.tables import NARROW, TABLES, tables_of, text_tables
from pitch2board.vocabulary import Choice, choice_among

_PAGE_LINES = 50
_FEWEST_NOTABLE = 2  # sentences, which stay even if the page is full


class Format(Choice):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    LATEX = "latex"
    HTML = "html"


# The formats that can hold single tables or a paragraph: how each writes tables, and escapes text.
_WRITERS = {Format.TABLE: as_table, Format.MARKDOWN: as_markdown, Format.LATEX: as_latex}
_ESCAPES = {Format.MARKDOWN: markdown_text, Format.LATEX: latex_text}


def report(
    runs: Runs,
    form: str = Format.TABLE,
    baseline: str | None = None,
    tables: Sequence[str] = (),
    salt: str | None = None,
    *,
    full: bool = False,
    compare: Any = None,
) -> str:
    """Return the report in the format `form`, or only the `tables` with the given names.

    Plain text is the short report, unless `full` is true. `compare` names the pairs of agents to
    test, such as `["a,b"]`, in place of the run's own. HTML replays the worst decisions, so it
    needs `salt`, the secret that generated the worlds, if they are not the public ones.
    """
    chosen = Format.parse(form)
    runs = (runs if compare is None else runs.comparing(compare)).remembering()
    baseline = runs.manifest.label_of(baseline) if baseline else runs.reference
    if tables:
        _check_is_document(chosen, "single tables")
        return _WRITERS[chosen](_tables_named(runs, tables, baseline))
    match chosen:
        case Format.TABLE:
            return _as_text(runs, baseline, full)
        case Format.JSON:
            return as_json(runs, baseline)
        case Format.CSV:
            return as_csv(runs)
        case Format.MARKDOWN:
            return _markdown_opening(runs, baseline) + as_markdown(tables_of(runs, baseline))
        case Format.LATEX:
            return as_latex(tables_of(runs, baseline))
        case Format.HTML:
            # Only this format needs the engine, which is slow to import.
            from pitch2board.reports.page import as_html

            return as_html(runs, baseline, salt)


def _as_text(runs: Runs, baseline: str, full: bool) -> str:
    """Return the headlines, the tables, and as much else that is notable as fits on a page."""
    tables = (
        list(filter(None, map(pruned, tables_of(runs, baseline)))) if full else text_tables(runs)
    )
    if not tables:
        return "Nothing has been played yet.\n"
    said = {x: [wrapped(text, "  ") for text in own] for x, own in answers(runs, baseline).items()}
    opening = [text for topic in OPENING for text in said.pop(topic, [])]
    notable = [text for own in said.values() for text in own]
    habits = next((x for x in tables if x.name == "findings"), ReportTable("", [], []))
    first = 1 + sum(table.name in ("findings", "warnings") for table in tables)
    heading, spent = "\n".join([*opening, wrapped(note_on_words(runs))]), spending_text(runs)
    if "cause" in said:
        spent += " To see where the points went, use --table account."
    drawn = {table.name: as_table([table]) for table in tables}

    def page(habit_rows: Sequence[int], sentences: int) -> str:
        texts = dict(drawn)
        if habits.rows:
            texts[habits.name] = as_table(
                [replace(habits, rows=[habits.rows[n] for n in habit_rows])]
            )
        left = len(habits.rows) - len(habit_rows) + len(notable) - sentences
        more = f"{counted(left, 'more sentence')} and every table" if left else "more tables"
        parts = [heading, *texts.values()]
        parts.insert(1 + first, "\n".join(["NOTABLE", *notable[:sentences]]) if sentences else "")
        parts.append("" if full else wrapped(f"{spent} For {more}, use p2b report --full."))
        return "\n\n".join(filter(None, (part.strip() for part in parts))) + "\n"

    rows, count = list(range(len(habits.rows))), len(notable)
    # Each agent keeps its first finding in each setting, however long that makes the page.
    spare = [n for n in rows[1:] if habits.rows[n][:-1] == habits.rows[n - 1][:-1]]
    count = count if full else min(count, _PAGE_LINES)
    while (text := page(rows, count)).count("\n") > _PAGE_LINES and not full:
        if count > _FEWEST_NOTABLE:
            count -= 1
        elif spare:
            rows.remove(spare.pop())
        else:
            break
    return text


class _Markdown(str):
    def _repr_markdown_(self) -> str:
        return str(self)


def notebook_table(runs: Runs, name: str, baseline: str | None = None) -> str:
    """Return a table of the report and its note, as markdown that a notebook displays."""
    baseline, name = baseline and runs.manifest.label_of(baseline), _table_name(name)
    found = list(filter(None, map(pruned, tables_of(runs.remembering(), baseline, [name]))))
    return _Markdown(as_markdown(found) if found else f"These runs have nothing for `{name}`.")


def _table_name(given: str) -> str:
    return choice_among("table", given, [*TABLES, *NARROW])


def _tables_named(runs: Runs, given: Sequence[str], baseline: str | None) -> list[ReportTable]:
    names = dict.fromkeys(map(_table_name, given))
    found = tables_of(runs, baseline, names)
    if empty := [name for name in names if name not in (table.name for table in found)]:
        if empty[0] == "findings":
            raise InputError("these runs have no findings; for skips, see the table decisions")
        present = ", ".join(table.name for table in tables_of(runs, baseline))
        raise InputError(f"these runs have no table {empty[0]}; choose from {present}")
    return found


def _markdown_opening(runs: Runs, baseline: str) -> str:
    sentences = (text for own in answers(runs, baseline).values() for text in own)
    items = "".join(f"- {markdown_text(single_line(text))}\n" for text in sentences)
    return f"## The answer\n\n{items}\n{markdown_text(note_on_words(runs))}\n\n" if items else ""


def methods_paragraph(runs: Runs, form: str = Format.TABLE) -> str:
    """Return a paper's methods paragraph: the runs' versions, edition, seeds, agents and hashes."""
    _check_is_document(chosen := Format.parse(form), "methods")
    return f"{_ESCAPES.get(chosen, str)(methods(runs.remembering()))}\n"


def _check_is_document(form: Format, what: str) -> None:
    if form not in _WRITERS:
        raise InputError(f"{what} can be written as {', '.join(_WRITERS)}, but not as {form}")
