"""Warning of a flag that takes one value, and was given several."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from pitch2board.cli.output import complain

_REMEDIES = {"price": " For a price of each model's own, give --models FILE."}


class RepeatsMentioned(TyperCommand):
    """A command that says when it keeps only a flag's last value, which scripts may rely on."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(args=list(args))[2]
        for flag, count in Counter(given).items():
            if count > 1 and not (flag.multiple or getattr(flag, "is_flag", False)):
                remedy = _REMEDIES.get(flag.name or "", "")
                complain(f"{flag.opts[0]} takes one value, so only the last is used.{remedy}")
        return super().parse_args(ctx, args)
