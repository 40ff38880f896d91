"""A scripted browser tab: it speaks Bokeh's protocol over a real websocket, and draws nothing."""

import asyncio
import json
import re
import time
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any
from urllib.parse import parse_qs

from tornado.httpclient import AsyncHTTPClient, HTTPRequest
from tornado.websocket import websocket_connect

PATIENCE_SECONDS = 300
TEXTS = ("text", "status")
_message_ids = count()


def _models(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        if node.get("type") == "object" and "id" in node:
            yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _models(child)


def _component(node: Any, name: str) -> dict[str, Any]:
    return next(x for x in _models(node) if x.get("attributes", {}).get("class_name") == name)


class Student:
    """Keeps the page's texts and tables as the server last sent them."""

    def __init__(self) -> None:
        self.texts: dict[str, str] = {}
        self._cells: dict[str, dict[str, Any]] = {}
        self.link: dict[str, list[str]] = {}
        self.errors: list[str] = []
        self.queued = False
        """Whether the page ever showed a place in the queue."""
        self._news = asyncio.Event()
        self._price_grid = ""
        self._grids: dict[str, str] = {}

    async def open(self, port: int, query: str) -> "Student":
        page = await AsyncHTTPClient(max_clients=100).fetch(
            f"http://127.0.0.1:{port}/?{query}", request_timeout=PATIENCE_SECONDS
        )
        token = re.findall(r'"token":"([^"]+)"', page.body.decode())[0]
        self._socket = await websocket_connect(
            HTTPRequest(f"ws://127.0.0.1:{port}/ws", request_timeout=PATIENCE_SECONDS),
            subprotocols=["bokeh", token],
        )
        self._socket.protocol.set_nodelay(True)  # as browsers do
        await self._socket.read_message()  # the first part of the acknowledgement
        self._reader = asyncio.create_task(self._read())
        self._send("PULL-DOC-REQ", {})
        await self.until(lambda: self._grids)
        self._patch(self._event("document_ready"))
        await self.until(lambda: self.link)
        return self

    def close(self) -> None:
        self._socket.close()

    async def until(self, condition: Callable[[], object]) -> None:
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not condition():
                self._news.clear()
                await self._news.wait()

    def shows(self, text: str) -> bool:
        return any(text in shown for shown in self.texts.values())

    def shows_a_ranking(self) -> bool:
        return bool(self.table("league"))

    def table(self, name: str) -> list[list[str]]:
        """The markup of each cell, by column."""
        rows = self._cells[self._grids[name]].get("rows", ())
        return [list(column) for column in zip(*rows, strict=True)]

    async def edit_price(self, name: str, price: float) -> float:
        """Seconds until the address bar changes, which it does after all else is redrawn."""
        entries = [["prices", [[name, str(price)]]], ["serial", next(_message_ids)]]
        data = {"type": "map", "entries": entries}
        began = time.perf_counter()
        self._patch(self._event("data_event", model={"id": self._price_grid}, data=data))
        await self.until(lambda: self.link.get(f"price.{name}") == [str(price)])
        return time.perf_counter() - began

    @staticmethod
    def _event(name: str, **values: Any) -> dict[str, Any]:
        event = {
            "type": "event",
            "name": name,
            "values": {"type": "map", "entries": [*values.items()]},
        }
        return {"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": event}

    def _patch(self, event: dict[str, Any]) -> None:
        self._send("PATCH-DOC", {"events": [event]})

    def _send(self, kind: str, content: dict[str, Any]) -> None:
        for part in ({"msgid": str(next(_message_ids)), "msgtype": kind}, {}, content):
            self._socket.write_message(json.dumps(part))

    async def _read(self) -> None:
        while (part := await self._socket.read_message()) is not None:
            content = json.loads(part) if isinstance(part, str) else {}
            if "traceback" in content:
                self.errors.append(content["text"])
            if "doc" in content:
                self._load(content["doc"])
            for event in content.get("events", ()):
                self._apply(event)
            self._news.set()

    def _load(self, document: Any) -> None:
        for model in _models(document):
            attributes = model.get("attributes", {})
            for text in map(attributes.get, TEXTS):
                if isinstance(text, str):
                    self.texts[model["id"]] = text
            for style in attributes.get("css_classes", ()):
                if style == "table-prices":
                    self._price_grid = _component(model, "PriceGrid")["id"]
                elif style.startswith("table-"):
                    data = _component(model, "Grid")["attributes"]["data"]
                    self._grids[style.removeprefix("table-")] = data["id"]
                    cells = data["attributes"].get("cells", {})
                    self._cells[data["id"]] = dict(cells.get("entries", ()))

    def _apply(self, event: dict[str, Any]) -> None:
        model, new = event.get("model", {}).get("id"), event.get("new")
        if event.get("attr") == "cells":
            self._cells[model] = dict(new["entries"])
        elif event.get("attr") in TEXTS:
            self.texts[model] = new
            self.queued |= "in the queue" in new
        elif event.get("attr") == "value" and str(new).startswith("?"):
            self.link = parse_qs(new[1:])
