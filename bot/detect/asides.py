"""Names on a changed line that say nothing about what the line does: prose, and a switch that is off."""

import re

from bot.detect.catalogue import Catalogue
from bot.detect.conditions import switches_backend
from bot.detect.filekinds import Language

_STRING = re.compile(r""""([^"]*+)"?|'([^']*+)'?""")
_SENTENCE = re.compile(r"(?<!\S)(?:[(`*]{0,2}[\w'/+-]{1,40}+[)`*]{0,2}[,.:;!?]? ){4,}+\S*+")
_ENGLISH = frozenset(
    {"a", "an", "and", "are", "be", "can", "for", "has", "is", "it", "not", "of", "on", "only", "or"}
    | {"please", "requires", "supports", "that", "the", "this", "to", "when", "will", "with", "you", "your"}
)
# A setting that holds text, or a line of Markdown that a script writes out.
_TEXT = re.compile(r"""\W{0,3}(?:description|summary|help|keywords)["']?\s*+[:=]|> |(?:[-*] )?\*\*\w""", re.I)
_OFF = re.compile(r"""(\w{2,100}+)(?::BOOL)?["']?\s*+[:?]?[=:]\s*+["']?(?:0|OFF|FALSE|NO)\b""", re.I)


def prose_in(code: str, language: Language) -> str:
    """The sentences on a line. In a program they are in strings, and in a script or a setting anywhere."""
    if _TEXT.match(code) and language != "c":
        return code
    # Outside a string, a command's arguments can pass for words, so it takes more English.
    texts, least = (map("".join, _STRING.findall(code)), 1) if language in ("c", "python") else ((code,), 2)
    sentences = (sentence for text in texts for sentence in _SENTENCE.findall(text))
    return " ".join(one for one in sentences if len(_ENGLISH.intersection(one.lower().split())) >= least)


def switched_off(code: str, catalogue: Catalogue) -> set[str]:
    """The switches that the line sets to off, as in `USE_HIP = FALSE`."""
    return {name for name in _OFF.findall(code) if switches_backend(name, catalogue)}
