"""Why something cannot land."""

from dataclasses import dataclass

from bot import markdown as md
from bot.errors import UserError


@dataclass(frozen=True, slots=True)
class Blocker:
    """Both texts are Markdown in which all outside text is already escaped."""

    cause: str
    # What a person should do. If waiting is enough, this is empty and `cause` names what the bot waits for.
    step: str = ""

    @property
    def waits(self) -> bool:
        return not self.step


class Blocked(UserError):
    """Ends a request with these blockers."""

    def __init__(self, cause: str, step: str) -> None:
        super().__init__(f"{cause} {step}")
        self.blocker = Blocker(cause, step)


def codes(values: list[str] | tuple[str, ...], last: str = "and") -> str:
    return md.series([md.code(value) for value in values], last=last)
