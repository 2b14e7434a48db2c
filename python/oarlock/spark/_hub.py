"""Task 0's other job: it runs the coordinator, and is to it what Session.java is in a driver."""

import json
import queue
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from oarlock._errors import Error, InputError
from oarlock._jobs import PROGRAM
from oarlock.spark import _files
from oarlock.spark._folder import TaskFolder
from oarlock.spark._link import Link
from oarlock.spark._wire import Wire
from oarlock.spark._work import Facts, Order, error_of, failure_of, own_variables

# The coordinator expects its link on descriptors 3 and 4.
_REWIRE = 'exec "$@" 3<&0 4>&1 </dev/null >printed'
_SHOWN_BYTES = 1 << 20


def _tail_of(path: Path) -> str:
    with path.open("rb") as file:
        skipped = file.seek(max(path.stat().st_size - _SHOWN_BYTES, 0))
        note = f"oarlock: {skipped:,} earlier bytes are not shown\n" if skipped else ""
        return note + file.read().decode(errors="replace")


class Hub:
    def __init__(self, order: Order, listener: socket.socket, folder: TaskFolder) -> None:
        self.facts: Facts = {}
        """What the job printed, and its record."""
        self._order = order
        self._listener = listener
        self._folder = folder
        self._members: dict[int, Wire] = {}
        self._answers: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
        self._link: Link | None = None
        self._running: set[int] = set()
        self._stopping = threading.Lock()
        threading.Thread(target=self._accept, daemon=True).start()
        threading.Thread(target=self._lead, daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        if self._link:
            self._link.close()

    def files(self) -> Iterator[_files.Named]:
        """Once the job has ended: the folders that it has left, and streams too long to show."""
        for pattern in "output.*", ".oarlock-*":
            for folder in self._folder.path.glob(pattern):
                yield from _files.below(folder, folder.name)
        for name, stream in ("printed", "standard-output"), ("notes", "standard-error"):
            path = self._folder.path / name
            if path.exists() and path.stat().st_size > _SHOWN_BYTES:
                yield f"{_files.OWN}/{stream}", path

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                wire = Wire(self._listener.accept()[0])
                threading.Thread(target=self._serve, args=[wire], daemon=True).start()

    def _serve(self, wire: Wire) -> None:
        with suppress(OSError):
            wire.greet(self._order.secret, is_hub=True)
            kind, *request = wire.receive()
            if kind == "join":
                self._hear(wire, request[0])
            else:
                self._transfer(wire, kind, request[0])
        wire.close()

    def _transfer(self, wire: Wire, kind: str, pieces: list[tuple[str, int, int, int]]) -> None:
        for path, offset, count, mode in pieces:
            if kind == "fetch":
                wire.send_file(Path(path), offset, count)
                continue
            try:
                wire.receive_file(Path(path), count, mode)
            except OSError as error:
                return wire.send(str(error))
        wire.send(None)

    def _hear(self, wire: Wire, task: int) -> None:
        self._members[task] = wire
        wire.send(str(self._folder.path))
        try:
            while True:
                kind, content = wire.receive()
                if kind == "ready":
                    self._answers.put((task, content))
                elif kind == "stopped":
                    self._note_stop(task)
                elif self._link and kind == "line":
                    self._link.pass_on(content)
                elif self._link and kind == "lost":
                    self._link.send("lost", content, "passing")
        except OSError:
            loss = f"Spark's task {task} has ended"
            self._answers.put((task, {"failure": failure_of(Error(loss))}))
            if self._link:
                self._link.send("lost", loss, "final")
            self._note_stop(task)

    def _note_stop(self, task: int) -> None:
        with self._stopping:
            was_last = self._running == {task}
            self._running.discard(task)
        # Only now, since the coordinator may answer at once by starting the next attempt.
        if was_last and self._link:
            self._link.send("ended")

    def _tell_all(self, *message: Any) -> None:
        for wire in self._members.values():
            wire.send(*message)

    def _await_all(self) -> list[Facts]:
        answers: dict[int, Facts] = {}
        while len(answers) < self._order.tasks:
            task, answer = self._answers.get()
            answers[task] = answer
        parts = [answers[task] for task in sorted(answers)]
        for part in parts:
            if "failure" in part:
                raise error_of(part["failure"])
        return parts

    def _lead(self) -> None:
        try:
            parts = self._await_all()
            self._tell_all("agree", self._order.work.settle(parts))
            self._await_all()
            words = self._order.work.command(self._folder.path, parts, self._order.flags)
            if words is not None:
                self._coordinate(words)
        except Exception as error:
            self.facts["failure"] = failure_of(error)
        self._tell_all("end", "failure" not in self.facts)

    def _relay(self, peer: str, line: str) -> None:
        for task in list(self._running) if peer == "*" else [int(peer)]:
            self._members[task].send("line", line)

    def _obey(self, link: Link, message: list[str]) -> None:
        if message[0] == "start":
            self._running = set(range(int(message[2])))
            for task in sorted(self._running):
                self._members[task].send("start", None)
        elif message[0] == "stop":
            self._tell_all("stop", None)
        elif message[2] in ("guard", "unguard"):
            # What it would guard lies in this task's folder.
            link.send("answer", message[1], "ok")
        else:
            link.send("answer", message[1], "error", "oarlock.spark cannot reach a URI")

    def _coordinate(self, words: list[str]) -> None:
        folder = self._folder.path
        variables = own_variables() | {
            "OARLOCK_TASK_DRIVER": "spark",
            "OARLOCK_TASK_FRAME": self._order.users_folder,
            "OARLOCK_STATE": str(folder / "state"),
        }
        if (libraries := folder / "program/lib").exists():
            others = variables.get("LD_LIBRARY_PATH")
            variables["LD_LIBRARY_PATH"] = f"{libraries}:{others}" if others else str(libraries)
        command: list[str | Path] = ["/bin/sh", "-c", _REWIRE, "sh", PROGRAM, *words]
        with (folder / "notes").open("wb") as errors:
            process = self._folder.start(command, variables, errors)
        link = self._link = Link(process)
        try:
            for message in link.messages(self._relay):
                self._obey(link, message)
        finally:
            link.close()
            code = process.wait()

        notes, cause = _tail_of(folder / "notes"), ""
        # The job's id leads nowhere, since its folder ends with the task.
        if notes.startswith("oarlock: job "):
            notes = notes.partition("\n")[2]
        if code != 0:
            notes, _, cause = notes.rpartition("oarlock: ")
        for path in folder.glob("state/jobs/*/record.json"):
            self.facts["record"] = path.read_text()
            cause = json.loads(self.facts["record"]).get("error") or cause
        self.facts |= {"printed": _tail_of(folder / "printed"), "notes": notes}
        if code != 0:
            # `run` passes on its program's code, which may be 2 as well.
            is_input = code == 2 and (words[0] != "run" or "record" not in self.facts)
            raise (InputError if is_input else Error)(
                cause.strip() or f"oarlock {words[0]} ended with code {code}"
            )
