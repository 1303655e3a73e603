"""Learns an example with AALpy and plain glue, and prints states, resets, inputs and seconds.

The method is L#, tested by random Wp and then by Wp with one extra state.
"""

import random
import re
import socket
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from typing import Any, BinaryIO

from aalpy.base import SUL, Oracle
from aalpy.learning_algs import run_Lsharp
from aalpy.oracles import RandomWpMethodEqOracle, WpMethodEqOracle

EXAMPLES = Path(__file__).parent.parent / "examples"


class Glue(SUL):
    """Starts an example's server, and counts what is sent."""

    def __init__(self, job: dict[str, Any], directory: str) -> None:
        super().__init__()
        self.inputs = job["inputs"]
        self.resets = self.steps = 0
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

        def fill(text: str) -> str:
            return text.replace("{{port}}", str(self.port)).replace(
                "{{tmp}}", directory
            )

        program = job.get("server") or job["system"]["subprocess"]
        for name, text in program.get("files", {}).items():
            Path(directory, name).write_text(fill(text))
        self.process = subprocess.Popen(
            [fill(word) for word in program["command"]],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL if "server" in job else subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self.link: tuple[socket.socket, BinaryIO] | None = None

    def connect(self) -> tuple[socket.socket, BinaryIO]:
        for _ in range(2000):
            try:
                connection = socket.create_connection(("127.0.0.1", self.port))
            except ConnectionRefusedError:
                time.sleep(0.005)
            else:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return connection, connection.makefile("rb")
        raise TimeoutError("the server did not start")

    def pre(self) -> None:
        self.resets += 1
        self.clear()

    def post(self) -> None:
        pass

    def step(self, letter: str) -> str:
        self.steps += 1
        return self.ask(self.inputs[letter])

    def clear(self) -> None:
        raise NotImplementedError

    def ask(self, message: Any) -> str:
        raise NotImplementedError


class Redis(Glue):
    def clear(self) -> None:
        self.ask("RESET")
        self.ask("FLUSHALL")

    def ask(self, message: str) -> str:
        connection, replies = self.link = self.link or self.connect()
        connection.sendall(message.encode() + b"\r\n")
        return self.value(replies)

    def value(self, replies: BinaryIO) -> str:
        line = replies.readline().decode().strip()
        if line[0] == "$" and line != "$-1":
            return replies.readline().decode().strip() + " (a value)"
        if line[0] == "*" and int(line[1:]) > 0:
            for _ in range(int(line[1:])):
                self.value(replies)
            return "array"
        return " ".join(line.split()[:3])


class Sqlite(Glue):
    def clear(self) -> None:
        self.ask(".open :memory:")

    def ask(self, message: str) -> str:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(message.encode() + b"\n.print END\n")
        self.process.stdin.flush()
        lines = iter(self.process.stdout.readline, b"END\n")
        return re.sub(r"line \d+", "", b"".join(lines).decode())


class Mqtt(Glue):
    PING = b"\xc0\x00"

    def clear(self) -> None:
        if self.link:
            self.link[0].shutdown(socket.SHUT_WR)
            self.link[1].read()
            self.link = None
        self.ask({"hex": "100e00044d5154540402000000027a7a 3103000174 e000"})

    def ask(self, message: dict[str, str]) -> str:
        connection, replies = self.link = self.link or self.connect()
        packet = bytes.fromhex(message["hex"])
        connection.sendall(packet + self.PING)
        frames: list[str] = []
        pongs = 1 + (packet == self.PING)
        while pongs:
            # Without this, each second frame waits 40 ms for a delayed acknowledgement.
            if sys.platform == "linux":
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            try:
                header = replies.read(2)
            except ConnectionResetError:
                header = b""
            if not header:
                self.link = None
                return "+".join([*frames, "closed"])
            frames.append((header + replies.read(header[1])).hex())
            pongs -= header[0] == 0xD0
        return "+".join(frames)


class RandomThenWp(Oracle):
    def find_cex(self, hypothesis: Any) -> Any:
        first = RandomWpMethodEqOracle(self.alphabet, self.sul)
        second = WpMethodEqOracle(self.alphabet, self.sul, hypothesis.size + 1)
        return first.find_cex(hypothesis) or second.find_cex(hypothesis)


def main(name: str, seed: str) -> None:
    job = tomllib.loads((EXAMPLES / name / "job.toml").read_text())
    alphabet = list(job["inputs"])
    random.seed(int(seed))
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as directory:
        glue = {"redis": Redis, "sqlite": Sqlite, "mqtt": Mqtt}[name](job, directory)
        try:
            oracle = RandomThenWp(alphabet, glue)
            model = run_Lsharp(alphabet, glue, oracle, "mealy", print_level=0)
        finally:
            glue.process.kill()
            glue.process.wait()
    print(model.size, glue.resets, glue.steps, time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
