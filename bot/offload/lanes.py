"""The server's side: two child processes, each started when first needed and ended when idle."""

import asyncio
import contextlib
import os
import pickle
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from bot.errors import UserError
from bot.offload import child

T = TypeVar("T")
Answerer = Callable[[Any], Awaitable[object]]

QUICK_CPU_SECONDS = 3.0
MAX_CPU_SECONDS = 60.0
MAX_MEMORY_BYTES = 512 << 20
IDLE_SECONDS = 120.0


class Overrun(UserError):
    """The call needed more time or memory than it may have."""


class LaneFull(Exception):
    """So many heavy calls are waiting that this one should come back later, and free its worker meanwhile."""


class ChildFailed(Exception):
    """The call raised an exception. The message is its traceback."""


class Offload:
    """Heavy calls have a lane of their own, so that other calls never queue behind them."""

    def __init__(self, most_heavy_calls: int = 8) -> None:
        self._heavy_calls = asyncio.Semaphore(most_heavy_calls)
        self._quick, self._slow = _Lane(QUICK_CPU_SECONDS), _Lane(MAX_CPU_SECONDS)

    async def run(
        self, function: Callable[..., T], *arguments: object, heavy: bool = False, answer: Answerer | None = None
    ) -> T:
        """Calls a module-level function in a child process. Raises Overrun or LaneFull.

        `answer` replies when the function calls `ask_server`.
        """
        if not heavy:
            with contextlib.suppress(Overrun):
                return await self._quick.run(function, arguments, answer)
        if self._heavy_calls.locked():
            raise LaneFull("too many heavy calls are waiting")
        async with self._heavy_calls:
            return await self._slow.run(function, arguments, answer)

    async def close(self) -> None:
        await asyncio.gather(self._quick.close(), self._slow.close())


class _Lane:
    def __init__(self, cpu_seconds: float) -> None:
        self._cpu_seconds = cpu_seconds
        self._turn = asyncio.Lock()
        self._process: Process | None = None
        self._idle_timer: asyncio.TimerHandle | None = None

    async def run(self, function: Callable[..., T], arguments: tuple[object, ...], answer: Answerer | None) -> T:
        async with self._turn:
            process = await self._ready_process()
            try:
                result: T = await self._converse(process, (function, arguments), answer)
            except BaseException:
                # The child may be halfway through the call, so the next call gets a new one.
                await self.close()
                raise
            assert process.stdin
            self._idle_timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, process.stdin.close)
            return result

    async def close(self) -> None:
        process, self._process = self._process, None
        if self._idle_timer:
            self._idle_timer.cancel()
        if process and process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    async def _ready_process(self) -> Process:
        if self._idle_timer:
            self._idle_timer.cancel()
        process = self._process
        if process and process.returncode is None and process.stdin and not process.stdin.is_closing():
            return process
        await self.close()
        command = (sys.executable, "-P", "-m", child.__name__, str(self._cpu_seconds), str(MAX_MEMORY_BYTES))
        # The child parses outside text, so it gets none of the variables that hold the App's secrets.
        variables = {name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "LD_", "DYLD_"))}
        variables["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        self._process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=variables, start_new_session=True
        )
        return self._process

    async def _converse(self, process: Process, message: object, answer: Answerer | None) -> Any:
        while True:
            kind, value = await self._exchange(process, message)
            if kind == "result":
                return value
            if kind == "error" or answer is None:
                raise ChildFailed(value)
            message = await answer(value)

    async def _exchange(self, process: Process, message: object) -> Any:
        assert process.stdin
        assert process.stdout
        data = pickle.dumps(message)
        try:
            process.stdin.writelines((child.LENGTH.pack(len(data)), data))
            await process.stdin.drain()
            [length] = child.LENGTH.unpack(await process.stdout.readexactly(child.LENGTH.size))
            return pickle.loads(await process.stdout.readexactly(length))
        except (asyncio.IncompleteReadError, ConnectionError):
            raise self._cause_of(await process.wait()) from None

    def _cause_of(self, status: int) -> Exception:
        if status == -signal.SIGPROF:
            return Overrun(f"needed over {self._cpu_seconds:g} seconds of processor time")
        # A library in C aborts when it gets no memory, and the kernel kills a process when the host has none left.
        if status in (child.OUT_OF_MEMORY, -signal.SIGABRT, -signal.SIGSEGV, -signal.SIGKILL):
            return Overrun(f"ran out of memory (the limit is {MAX_MEMORY_BYTES >> 20} MB)")
        return ChildProcessError(f"the child process ended with status {status}")
