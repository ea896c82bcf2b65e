"""Parses the statements of a Bash script."""

import re
from itertools import takewhile
from threading import Lock

from cachetools import LRUCache, cached

from bot.workflows.planned import UNKNOWN_TEXT
from bot.workflows.shell.scanner import WordScanner
from bot.workflows.shell.syntax import (
    AndOr,
    Block,
    CaseOf,
    ForLoop,
    FunctionDefinition,
    Grouped,
    IfElse,
    Parameter,
    Pipeline,
    Plain,
    Redirect,
    ScriptError,
    ShellWord,
    Simple,
    Statement,
    Substitution,
    WhileLoop,
    is_assignment,
)

MAX_SCRIPT_CHARS = 200_000
_CACHED_CHARS = 1_500_000

_END = r"(?![^\s;&|<>()`])"
_CLOSER = re.compile(rf"(?:then|elif|else|fi|do|done|esac|\}}){_END}|;;|;&|\)")
_OPENER = re.compile(rf"(?:if|case|for|select|while|until|function|\{{|\[\[){_END}|\(\(?")
_PREFIX = re.compile(r"(?:!|time(?: -p)?)[ \t]+")
_FUNCTION = re.compile(r"[\w:.-]++[ \t]*+\([ \t]*+\)")
_FUNCTION_NAME = re.compile(r"[\w:.-]++(?:[ \t]*+\([ \t]*+\))?")
_REDIRECT = re.compile(r"\d{0,2}(?:<<<|<<-?|&>>?|>>|[<>]&|>\||[<>](?!\())")
_AND_OR = re.compile(r"&&|\|\|")
_PIPE = re.compile(r"\|(?!\|)&?")
_SEPARATOR = re.compile(r";(?![;&])|&")
_BARE_FOR = re.compile(r"\w++(?=[ \t]++do\s)")
_ARM_END = re.compile(r";;&?|;&")
_TEST_OPERATOR = re.compile(r"&&|\|\||[()<>|]")
_TEST_END = re.compile(rf"\]\]{_END}")
_PRINTING = ((Plain("echo"),), (Plain("printf"),))
_UNDECIDED = ((Plain("[["),), (Plain(UNKNOWN_TEXT),), (Plain("]]"),))


def parse_script(text: str) -> Block:
    """Raises ScriptError."""
    if len(text) > MAX_SCRIPT_CHARS:
        raise ScriptError(f"the script is longer than {MAX_SCRIPT_CHARS:,} characters", 1)
    parsed, _ = _parse(text)
    if isinstance(parsed, tuple):
        return parsed
    raise ScriptError(str(parsed), parsed.line)


@cached(LRUCache(_CACHED_CHARS, getsizeof=lambda entry: entry[1]), lock=Lock())
def _parse(text: str) -> tuple[Block | ScriptError, int]:
    parser = _ScriptParser(text.replace("\r\n", "\n"))
    try:
        block = parser.block()
        if parser.at < len(parser.text):
            raise ScriptError("the script has a word or sign out of place", parser.line)
    except ScriptError as error:
        return ScriptError(str(error), error.line), len(text) + 100
    return block, len(text) + 100


class _ScriptParser(WordScanner):
    def block(self) -> Block:
        statements = []
        with self.nested():
            self.blank_lines()
            while self.at < len(self.text) and not _CLOSER.match(self.text, self.at):
                start = self.at
                statement = self._and_or()
                self.take(_SEPARATOR)
                if self.at == start:
                    break
                statements.append(statement)
                self.blank_lines()
        return tuple(statements)

    def _and_or(self) -> Statement:
        first = self._pipeline()
        rest = []
        while operator := self.take(_AND_OR):
            self.blank_lines()
            rest.append((operator, self._pipeline()))
        return AndOr(first, tuple(rest)) if rest else first

    def _pipeline(self) -> Statement:
        negated = False
        while prefix := self.take(_PREFIX):
            negated ^= prefix[0] == "!"
        stages = [self._statement()]
        while self.take(_PIPE):
            self.blank_lines()
            stages.append(self._statement())
        return Pipeline(tuple(stages), negated) if negated or len(stages) > 1 else stages[0]

    def _statement(self) -> Statement:
        if name := self.take(_FUNCTION):
            return self._function(name)
        if not (opener := self.take(_OPENER)):
            return self._simple()
        self.blanks()
        statement = self._compound(opener)
        redirects = self._simple().redirects if self._at_redirect() else ()
        return Grouped((statement,), redirects=redirects) if redirects else statement

    def _at_redirect(self) -> bool:
        self.blanks()
        return bool(_REDIRECT.match(self.text, self.at))

    def _compound(self, opener: str) -> Statement:
        match opener:
            case "if":
                return self._if()
            case "case":
                return self._case()
            case "for" | "select":
                return self._for()
            case "while" | "until":
                condition = self.block()
                negated = (Pipeline((Grouped(condition),), negated=True),)
                return WhileLoop(condition if opener == "while" else negated, self._loop_body())
            case "function":
                return self._function(self.take(_FUNCTION_NAME))
            case "[[":
                return self._test()
            case "((":
                self.at = self.text.rindex("((", 0, self.at)
                self.parenthesised()
                return Simple(_UNDECIDED, (), self.line)
        body = self.block()
        self.expect("}" if opener == "{" else ")")
        return Grouped(body, subshell=opener == "(")

    def _simple(self) -> Simple:
        line = self.line
        words, redirects = [], []
        while True:
            if operator := self.take(_REDIRECT):
                self.blanks()
                redirects.append(redirect := Redirect(operator, self.word()))
                if operator in ("<<", "<<-"):
                    self.heredocs.append((redirect, redirect.target))
            elif word := self.word():
                words.append(word)
            else:
                assignments = sum(1 for _ in takewhile(is_assignment, words))
                prints = bool(words) and words[0] in _PRINTING and all(one.operator[-1] == "&" for one in redirects)
                runs = any(isinstance(part, Substitution) for word in words for part in word)
                return Simple(tuple(words), tuple(redirects), line, assignments, prints and not runs)
            self.blanks()

    def _function(self, heading: str) -> FunctionDefinition:
        self.blank_lines()
        with self.nested():
            return FunctionDefinition(heading.partition("(")[0].strip(), self._statement())

    def _if(self) -> IfElse:
        condition = self.block()
        self.expect("then")
        then = self.block()
        if self.skip("elif"):
            with self.nested():
                return IfElse(condition, then, (self._if(),))
        otherwise = self.block() if self.skip("else") else ()
        self.expect("fi")
        return IfElse(condition, then, otherwise)

    def _case(self) -> CaseOf:
        subject = self.word()
        self.blank_lines()
        self.expect("in")
        self.blank_lines()
        arms = []
        while not self.skip("esac"):
            self.skip("(")
            patterns = self._words()
            while self.skip("|"):
                patterns += self._words()
            self.expect(")")
            arms.append((patterns, self.block()))
            self.take(_ARM_END)
            self.blank_lines()
        return CaseOf(subject, tuple(arms))

    def _for(self) -> ForLoop:
        if self.text.startswith("((", self.at):
            name, items = "_", ((self.parenthesised(),),)
            self.blanks()
            self.skip(";")
            return ForLoop(name, items, self._loop_body())
        words = self._words() if not (bare := self.take(_BARE_FOR)) else ((Plain(bare),),)
        self.blanks()
        self.skip(";")
        name = words[0][0].text if words and isinstance(words[0][0], Plain) else "_"
        return ForLoop(name, words[2:] if len(words) > 1 else ((Parameter("@", quoted=True),),), self._loop_body())

    def _loop_body(self) -> Block:
        self.blank_lines()
        self.expect("do")
        body = self.block()
        self.expect("done")
        return body

    def _words(self) -> tuple[ShellWord, ...]:
        words = []
        self.blanks()
        while word := self.word():
            words.append(word)
            self.blanks()
        return tuple(words)

    def _test(self) -> Simple:
        line = self.line
        words: list[ShellWord] = [(Plain("[["),)]
        self.blank_lines()
        while not self.take(_TEST_END):
            operator = self.take(_TEST_OPERATOR)
            if not (word := (Plain(operator),) if operator else self.word()):
                raise ScriptError("the script lacks a ]]", self.line)
            words.append(word)
            self.blank_lines()
        return Simple((*words, (Plain("]]"),)), (), line)
