"""Making a table or a widget that is still being drawn wait with an update, and not lose it."""

from pathlib import Path

from panel.custom import JSComponent


class Patience(JSComponent):
    """Takes no room. One on a page serves it all.

    A quick job's result tends to arrive while its page is being drawn.
    """

    _esm = Path(__file__).with_suffix(".js").read_text("utf-8")

    def __init__(self) -> None:
        super().__init__(margin=0, height=0)
