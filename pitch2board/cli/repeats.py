"""Warning of a flag that takes one value, and was given several."""

from collections import Counter
from typing import Any

from typer import BadParameter
from typer.core import TyperCommand

from pitch2board.basics.lists import items_of
from pitch2board.cli.output import complain

_OF_ONE_MODEL = ("price", "api_base")  # the last would go to every model, and give wrong figures


class RepeatsMentioned(TyperCommand):
    """A command that says when it keeps only a flag's last value, which scripts may rely on."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for flag, count in Counter(given).items():
            if count > 1 and not (flag.multiple or getattr(flag, "is_flag", False)):
                if flag.name in _OF_ONE_MODEL and len(items_of(values.get("model") or [])) > 1:
                    remedy = "For each model's own, give --models FILE."
                    raise BadParameter(f"{flag.opts[0]} takes one, for all models. {remedy}", ctx)
                complain(f"{flag.opts[0]} takes one value, so only the last is used.")
        return super().parse_args(ctx, args)
