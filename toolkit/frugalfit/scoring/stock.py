"""To be removed."""

from typing import Any


class Stock:
    def __init__(self, capacity: int) -> None: ...

    def admit(self, criterion: Any) -> None: ...


STOCK = Stock(0)
