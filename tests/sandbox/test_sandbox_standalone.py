"""The sandbox and the bot on the real clock, started from the command line."""

import asyncio
import contextlib
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import aiohttp

ROOT = Path(__file__).parents[2]


@contextlib.contextmanager
def running(*args, cwd, **variables):
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT), **variables}
    with subprocess.Popen([sys.executable, "-m", *args], cwd=cwd, env=environment, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


async def page_with(session, url, text):
    async with asyncio.timeout(60):
        while True:
            with contextlib.suppress(aiohttp.ClientConnectionError):
                async with session.get(url) as response:
                    if response.ok and text in (page := await response.text()):
                        return page
            await asyncio.sleep(0.1)


async def test_a_pull_request_opened_on_its_page_is_labelled_by_a_bot_in_another_process(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    bot_url = f"http://127.0.0.1:{port}"
    with running("bot.sandbox", "--port", "0", "--webhook-url", f"{bot_url}/webhook", cwd=tmp_path) as sandbox:
        lines = [shlex.split(sandbox.stdout.readline().decode(), comments=True) for _ in range(6)]
        variables = dict(line[1].split("=", 1) for line in lines if line)
        with running("bot", "serve", cwd=tmp_path, PORT=str(port), **variables):
            async with aiohttp.ClientSession() as session:
                await page_with(session, f"{bot_url}/readyz", "")
                form = {"title": "Add <b>a</b> kernel", "path": "add.hip", "content": "__global__ void add() {}\r\n"}
                async with session.post(f"{variables['GITHUB_API_URL']}/acme/widgets/compare", data=form) as opened:
                    page = await page_with(session, opened.url, "backend: rocm")
                assert "Add &lt;b&gt;a&lt;/b&gt; kernel" in page
                await session.post(opened.url, data={"body": "@backendbot help"})
                await page_with(session, opened.url, "waive")
    assert sandbox.returncode == 0


async def test_with_bot_one_command_labels_a_pull_request_and_leaves_nothing_behind(tmp_path):
    (tmp_path / ".env").write_text("the bot would refuse this line\n")
    variables = {"TMPDIR": str(tmp_path), "DATABASE_URL": "sqlite:///real.sqlite3"}
    with running("bot.sandbox", "--with-bot", "--port", "0", cwd=tmp_path, **variables) as process:
        link = next(found[0] for line in process.stdout if (found := re.search(r"http://\S+", line.decode())))
        async with aiohttp.ClientSession() as session:
            await page_with(session, link, "is installed")
            form = {"title": "Add a kernel", "path": "add.hip", "content": "__global__ void add() {}\n"}
            async with session.post(f"{link}acme/widgets/compare", data=form) as opened:
                await page_with(session, opened.url, "backend: rocm")
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    assert [path.name for path in tmp_path.iterdir()] == [".env"]
