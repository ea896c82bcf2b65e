"""Which counterparts of an edit changed with it, and which look as if they should have."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bot.detect import porting
from bot.detect.cochange import Question
from bot.detect.counterparts import Counterparts, Edit, are_namesakes
from bot.detect.functions import Function
from bot.detect.profile.families import CPU, Member
from bot.detect.profile.kinds import is_header
from bot.model.detection import Sibling

# History is asked about this many of the namesakes that changed, which leaves room for those that did not.
_CHANGED_IN_QUESTION = 3


class Lead(NamedTuple):
    sibling: Sibling
    # The changed function that it is for, or None for the whole file.
    function: Function | None = None
    # If set, the lead holds only where history shows that the files usually change together.
    question: Question | None = None


class Leads:
    """The leads of one edit."""

    def __init__(self, edit: Edit, edits: Sequence[Edit], finder: Counterparts) -> None:
        self._edit, self._own, self._finder = edit, edit.member, finder
        self._relatives = [one for one in edits if one.member.family == edit.member.family]
        # One edit for each backend that changed a file of this name. The CPU changes along with any, so is left out.
        alike = (one for one in self._relatives if one.member.stem == edit.member.stem and one.changes_code)
        self._peers = list({one.member.variant: one for one in alike if one.member.variant not in (None, CPU)}.values())
        self.candidates = finder.candidates(edit) if self._may_need_port() else []

    def find(self) -> Iterator[Lead]:
        """Once one of a backend's counterparts has changed, its unchanged ones are not reported."""
        settled: dict[str, set[Function | None]] = defaultdict(set)
        for lead in self._changed_together():
            settled[lead.sibling.backend].add(lead.function)
            yield lead
        for lead in (*self._functions_left_alone(), *self._files_left_alone()):
            done = settled[lead.sibling.backend]
            if not (done & {lead.function, None} if lead.function else done):
                yield lead
                # History may yet reject a lead, so a later one must not be dropped for it.
                if not (lead.question and lead.function):
                    done.add(lead.function)

    def _may_need_port(self) -> bool:
        edit = self._edit
        if not edit.changes_code:
            return False
        return bool(edit.portable) or len(self._peers) > 1 or porting.follows(edit.lines, self._finder.shared_names)

    def _changed_together(self) -> Iterator[Lead]:
        own = self._own
        for other, touched in ((one.member, one.touched) for one in self._relatives):
            if own.variant and own.variant == other.variant:
                continue
            for function, variant, twin in self._finder.twins(own, self._edit.touched, other):
                if twin in touched:
                    yield Lead(Sibling(own.path, other.path, variant, True, twin.name), function)
            if own.variant and other.variant and are_namesakes(own, other):
                yield Lead(Sibling(own.path, other.path, other.variant, True))

    def _functions_left_alone(self) -> Iterator[Lead]:
        own = self._own
        for other in self.candidates if own.variant or not self._edit.modified else (own, *self.candidates):
            for function, variant, twin in self._finder.twins(own, self._edit.touched, other):
                sibling = Sibling(own.path, other.path, variant, False, twin.name)
                if self._needs_port(function, twin):
                    yield Lead(sibling, function)
                elif other is not own and function in self._edit.portable and porting.are_copies(function, twin):
                    yield Lead(sibling, function, Question((own.path,), other.path))

    def _needs_port(self, function: Function, twin: Function) -> bool:
        lines = self._edit.touched[function]
        if porting.is_left_behind(lines, function, twin, self._finder.shared_names):
            return True
        if function not in self._edit.portable:
            return False
        # The CPU's code is the reference that the others follow.
        if self._finder.variant(self._own, function) == CPU or porting.concerns(lines, function, twin):
            return True
        return any(
            third in one.portable
            for one in self._relatives
            for _, _, third in self._finder.twins(self._own, [function], one.member)
        )

    def _files_left_alone(self) -> Iterator[Lead]:
        own = self._own
        # Of a backend's files with one name, the largest is likeliest to hold the code.
        for other in sorted(self.candidates if own.variant else (), key=lambda member: -member.size):
            if other.variant and are_namesakes(own, other) and not self._may_be_elsewhere(other):
                sibling = Sibling(own.path, other.path, other.variant, False)
                yield from self._among_several(sibling, other) if len(self._peers) > 1 else self._alone(sibling, other)

    def _among_several(self, sibling: Sibling, other: Member) -> Iterator[Lead]:
        theirs = self._finder.functions(other)
        if theirs and any(name not in theirs.text for name in self._gained_twice()):
            yield Lead(sibling)
        else:
            changed = tuple(one.member.path for one in self._peers[:_CHANGED_IN_QUESTION])
            yield Lead(sibling, question=Question(changed, other.path))

    def _alone(self, sibling: Sibling, other: Member) -> Iterator[Lead]:
        own, edit = self._own, self._edit
        ours, theirs = self._finder.functions(own), self._finder.functions(other)
        if not (edit.portable and ours and theirs):
            return
        lines = [line for function in edit.portable for line in edit.touched[function]]
        short = self._finder.are_short_namesakes(own, other)
        if short and not is_header(own.path) and (own.variant == CPU or porting.has_replaced_line(lines, theirs.text)):
            yield Lead(sibling)
        elif short or porting.has_replaced_code(lines, ours.text, theirs.text):
            yield Lead(sibling, question=Question((own.path,), other.path))

    def _gained_twice(self) -> set[str]:
        """The names that two backends' files of this name both gained."""
        once: set[str] = set()
        twice: set[str] = set()
        for one in (one for one in self._peers if self._finder.functions(one.member)):
            lines = [line for function, own in one.touched.items() if not porting.is_dispatch(function) for line in own]
            gained = porting.names_in(lines).gained
            twice |= once & gained
            once |= gained
        return twice

    def _may_be_elsewhere(self, other: Member) -> bool:
        """The other backend may keep this code in a file of another name, and have changed that one."""
        changed = [one.member for one in self._relatives]
        ours = {member.stem for member in changed if member.variant == self._own.variant}
        theirs = {member.stem for member in changed if member.variant == other.variant}
        return not theirs <= ours
