"""A card with an input for each setting of an optimizer."""

from collections.abc import Callable
from typing import Any

import panel as pn
import panel_material_ui as pmui

from frugalfit.dashboard.state import State
from frugalfit.dashboard.widgets.controls import field_grid
from frugalfit.dashboard.widgets.fields import Field, parameter_field
from frugalfit.dashboard.widgets.layout import card, html, tag
from frugalfit.selection.optimizers.base import Optimizer


class OptimizerSettings(pn.viewable.Viewer):
    """Edits the optimizer that `read` gives, by passing a changed copy to `write`.

    A setting that has no effect is disabled, and says why. With no settings, the card is hidden.
    """

    def __init__(
        self, state: State, read: Callable[[], Any], write: Callable[[Optimizer], None]
    ) -> None:
        super().__init__()
        self.fields: dict[str, Field] = {}
        self._state = state
        self._read = read
        self._write = write
        self._kind: type | None = None
        self._title = html()
        self._grid = field_grid()
        self._layout = card(self._title, self._grid, gap=14, visible=False)

    def refresh(self, criterion: str) -> None:
        """Show the settings as they now are, for a search under this criterion."""
        optimizer = self._read()
        if type(optimizer) is not self._kind:
            self._kind = type(optimizer)
            names = optimizer.settings() if optimizer else ()
            self.fields = {name: self._field(name) for name in names}
            self._title.object = tag("h3", f"{optimizer.title}: its settings") if names else ""
            self._grid.objects = list(self.fields.values())
            self._layout.visible = bool(names)
        inactive = optimizer.inactive_settings(criterion) if optimizer else {}
        for name, field in self.fields.items():
            field.refresh()
            reason = inactive.get(name)
            text = f"No effect. {reason}" if reason else optimizer.param[name].doc or ""
            where = "description" if isinstance(field.widget, pmui.Checkbox) else "helper_text"
            field.widget.param.update(disabled=bool(reason), **{where: text})

    def _field(self, name: str) -> Field:
        def write(value: Any) -> None:
            changed = self._read().copy(**{name: value})
            study = self._state.study
            changed.check_settings(study.payoffs and study.typical_payoffs)
            self._write(changed)

        parameter = self._read().param[name]
        return parameter_field(self._state, parameter, lambda: getattr(self._read(), name), write)

    def __panel__(self) -> pn.Column:
        return self._layout
