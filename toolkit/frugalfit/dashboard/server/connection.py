"""Work that outlives its connection, because the browser keeps it. The server keeps nothing.

After each change the session sends the parts that are new. A page that has lost its connection
covers itself, reloads once the server answers, and hands the parts to its new session.
"""

import asyncio
import hashlib
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl

import panel as pn
from panel.custom import JSComponent

from frugalfit.dashboard.links import is_own, our_entries
from frugalfit.dashboard.packing import INDEX, Packer, Writers
from frugalfit.dashboard.server.sharing import LOADED_EXAMPLES, example_name, shared_example
from frugalfit.dashboard.state import State
from frugalfit.dashboard.state.edit_queue import warm_up
from frugalfit.dashboard.state.study_list import ListedStudy
from frugalfit.dashboard.task import Task, error_message, job_of
from frugalfit.dashboard.widgets.layout import STALE_STYLES
from frugalfit.dashboard.work import choices_of, inputs, restore
from frugalfit.errors import InputError
from frugalfit.files.saving import to_bytes
from frugalfit.selection.result import Result
from frugalfit.studies.study import Study
from frugalfit.tables.limits import MAX_UPLOAD_BYTES
from frugalfit.tables.table import Table

MAX_KEPT_BYTES = 2 * MAX_UPLOAD_BYTES
_CHUNK_BYTES = 2_000_000
_PROGRESS_SECONDS = 30
"""How often a running search is kept."""
_REPLY_MILLISECONDS = 100
"""Panel holds a widget's edit for 50 ms, and a reply must come after what the edit has drawn."""
_LOST_EDIT = "Your last edit may not have arrived before this page reloaded. Check it."


class _ServedStudies(Mapping[str, Study | Table]):
    """The studies that any session has, and their tables. It lists only the examples in use."""

    def __init__(self, served: Study) -> None:
        self._served = served

    def __getitem__(self, key: str) -> Study | Table:
        name = key.removesuffix(" table")
        study = self._served if name == "served" else shared_example(name)
        return study if name == key else study.sample.source

    def __iter__(self) -> Iterator[str]:
        return (name + part for name in [*LOADED_EXAMPLES, "served"] for part in ("", " table"))

    def __len__(self) -> int:
        return 2 * (len(LOADED_EXAMPLES) + 1)


class Connection(JSComponent):
    """The server's end of connection.js. `link` gives the query of the page's address."""

    _esm = (
        (files(__package__) / "connection.js")
        .read_text("utf-8")
        .replace("STALE_STYLES", str(STALE_STYLES))
    )

    def __init__(self, state: State, served: Study, link: Callable[[], str]) -> None:
        super().__init__(margin=0, height=0)
        self._state = state
        self._served = served
        self._link = link
        self._opened = our_entries(pn.state.session_args)
        self._packer = Packer(_ServedStudies(served))
        self._reading = Task[tuple[dict[str, Any], list[str]]](on_done=self._restore)
        self._chunks: dict[tuple[str, int], bytes] = {}
        self._has_lost_edit = False
        self._is_restored = False
        self._is_due = False
        self._is_writing = False
        self._ping = 0
        self._sizes: dict[str, int] = {}
        """Of each part that the browser has."""
        self._index = b""
        self._result: Result | None = None
        self._result_time = time.monotonic()
        self.on_msg(lambda event: self._receive(event.data))
        state.param.watch(self._schedule, [*inputs(state), "result"])
        state.search.param.watch(self._schedule, "running")
        for source in (state.studies, state.choices):
            source.param.watch(self._schedule, "changed")

    def _receive(self, message: Mapping[str, Any]) -> None:
        if "ping" in message:
            reply = partial(self._reply, message["ping"])
            pn.state.curdoc.add_timeout_callback(reply, _REPLY_MILLISECONDS)
        elif "refused" in message:
            self._state.studies.fault = "This browser has no room to keep it."
        elif not (self._is_restored or self._reading.running):
            self._gather(message)

    def _reply(self, number: int) -> None:
        self._keep()  # for the changes that no parameter announces
        self._ping = number
        self._send_pong()

    def _send_pong(self) -> None:
        is_busy = self._is_writing or self._is_due or self._state.editing.running
        is_kept = self._is_restored and not is_busy
        self._send_msg({"pong": self._ping, "isKept": is_kept, "fault": self._state.studies.fault})

    def _gather(self, message: Mapping[str, Any]) -> None:
        """Take a chunk of the kept work. Panel may deliver them in any order."""
        self._has_lost_edit = bool(message["hasLostEdit"])
        if message["chunks"] and sum(map(len, self._chunks.values())) <= MAX_KEPT_BYTES:
            self._chunks[message["part"], message["start"]] = bytes(message["data"])
        if len(self._chunks) < message["chunks"]:
            return
        pieces: dict[str, list[bytes]] = {}
        for key in sorted(self._chunks):
            pieces.setdefault(key[0], []).append(self._chunks.pop(key))
        parts = {name: b"".join(chunks) for name, chunks in pieces.items()}
        self._sizes = {name: len(part) for name, part in parts.items()}
        if parts:
            self._reading.submit(partial(job_of, self._read, parts))
        else:
            self._finish_restoring()

    def _read(self, parts: Mapping[str, bytes]) -> tuple[dict[str, Any], list[str]]:
        kept, faults = self._packer.unpack(parts, "The work that this tab kept")
        if study := kept["studies"].get(kept["current"], {}).get("study"):
            warm_up(study)
        return kept, faults

    def _restore(self) -> None:
        kept, faults = self._reading.value or (None, [self._reading.error])
        self._reading.clear()
        try:
            if kept:
                self._show(kept)
        finally:
            notices = [self._state.notice, *faults, _LOST_EDIT * self._has_lost_edit]
            self._state.notice = " ".join(filter(None, notices))
            self._finish_restoring()

    def _show(self, kept: Mapping[str, Any]) -> None:
        """Put everything back. If the tab has gone to another link, only add to its list."""
        state = self._state
        studies = state.studies
        entries = {key: ListedStudy(**x) for key, x in kept["studies"].items() if "study" in x}
        is_same_link = self._opened == dict(parse_qsl(kept["link"], keep_blank_values=True))
        is_same_place = is_own(self._opened) or (is_same_link and kept["served"] == self._signature)
        current = entries.get(kept["current"]) if is_same_place else None
        displaced = None if current else entries.pop(studies.key, None)
        for key, entry in entries.items():
            studies.put(key, entry)
        if displaced and studies.needs_saving(displaced):
            # It may be on the very table that is shown, and each entry needs its own.
            displaced.study = displaced.study.replace(table=replace(displaced.study.sample.source))
            studies.put(studies.new_key(), displaced)
        if current is None:
            return
        state.message = ""
        self._result = kept.get("result")
        restore(state, current.study, self._result, kept)
        if kept["search"] == "stopped" and state.result:
            state.search.clear()
        elif kept["search"] == "running":
            state.resume()
        studies.mark_saved(kept["studies"][kept["current"]]["is_saved"])

    def _finish_restoring(self) -> None:
        self._is_restored = True
        self._send_msg({"isRestored": True})
        self._schedule()

    @cached_property
    def _signature(self) -> str:
        """Differs if the server was restarted on another study, which the tab should then show."""
        served = self._served
        content = served.fingerprint.encode()
        with suppress(InputError):  # a study with a classifier cannot be written
            content += to_bytes(served, {}, with_table=False)
        return hashlib.sha256(content).hexdigest()

    def _schedule(self, *_: Any) -> None:
        if self._is_restored and not self._is_due:
            self._is_due = True
            pn.state.execute(self._keep, schedule=True)

    def _keep(self) -> None:
        """Send the browser whatever it lacks. A thread writes the parts."""
        self._is_due = False
        if self._is_writing or not self._is_restored:
            return
        writers = self._packer.pack(self._work())
        if writers[INDEX]() != self._index:
            self._index = writers[INDEX]()
            self._is_writing = True
            pn.state.execute(partial(self._write, writers))

    def _work(self) -> dict[str, Any]:
        state = self._state
        search = "running" if state.search.running else "ended" if state.settled else "stopped"
        return choices_of(state) | {
            "studies": {key: vars(entry) for key, entry in state.studies.entries.items()},
            "current": state.studies.key,
            "result": self._result_to_keep(),
            "search": search,
            "link": self._link(),
            "served": self._signature,
        }

    def _result_to_keep(self) -> Result | None:
        """The latest result with new tallies, unless the search is as quick to run again."""
        state = self._state
        result = state.result
        is_stopped = not (state.search.running or state.settled)
        if result is None or not (is_stopped or state.evaluations or not example_name(state.study)):
            self._result = None
            self._result_time = time.monotonic()
        elif not state.search.running or time.monotonic() > self._result_time + _PROGRESS_SECONDS:
            old = self._result
            if not (old and old.tallies is result.tallies and old.finished == result.finished):
                self._result = result
                self._result_time = time.monotonic()
        return self._result

    async def _write(self, writers: Writers) -> None:
        lacking = {name: x for name, x in writers.items() if name not in self._sizes}
        lacking[INDEX] = writers[INDEX]
        writing = asyncio.get_running_loop().run_in_executor(
            None, lambda: {name: write() for name, write in lacking.items()}
        )
        await asyncio.wait([writing])
        pn.state.execute(partial(self._deliver, list(writers), writing), schedule=True)

    def _deliver(self, names: list[str], writing: asyncio.Future[dict[str, bytes]]) -> None:
        self._is_writing = False
        studies = self._state.studies
        try:
            parts = writing.result()
            sizes = self._sizes | {name: len(part) for name, part in parts.items()}
            if sum(sizes[name] for name in names) > MAX_KEPT_BYTES:
                raise InputError(f"A tab keeps at most {MAX_KEPT_BYTES // 2**20} MB.")
        except Exception as error:
            studies.fault = error_message(error)
            return
        studies.fault = ""
        self._sizes = {name: sizes[name] for name in names}
        # In chunks, so that a slow connection is seen to be alive.
        chunks = {
            name: [
                part[start : start + _CHUNK_BYTES] for start in range(0, len(part), _CHUNK_BYTES)
            ]
            for name, part in parts.items()
        }
        self._send_msg({"names": names, "parts": chunks})
        self._keep()
        self._send_pong()
