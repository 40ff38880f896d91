"""The bar that runs and stops a task, and shows its progress."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import param
from panel.custom import JSComponent

from frugalfit.dashboard.task import Task
from frugalfit.dashboard.widgets.layout import TEXT_CSS, tag
from frugalfit.dashboard.widgets.messages import reworded

_COMPILING = (
    "Compiling the engine for this computer. It takes up to half a minute, and later launches "
    "skip it."
)
_CSS = """
.bar { align-items: center; display: flex; gap: 14px; min-height: 32px }
.status { flex: 1 }
button {
  background: none; border: 1px solid var(--accent); border-radius: 8px; color: var(--accent);
  cursor: pointer; flex: 0 0 68px; font: inherit; font-size: 12px; font-weight: 700; height: 32px }
button.Run { background: var(--accent); color: var(--panel-on-primary-color, white) }
.progress { background: #8883; border-radius: 2px; height: 4px; margin-top: 4px }
.progress div { background: var(--accent); border-radius: 2px; height: 100% }
"""


class RunBar(JSComponent):
    """A task's progress, with Stop while it runs, and otherwise Run unless it `is_finished`.

    `describe` gives the status in plain text. Of several tasks, it shows the first that is
    running, or else the first that has failed.
    """

    action = param.String(doc='The button’s label: "Run", "Stop", or "" for no button.')
    status = param.String(doc="Markup.")

    _stylesheets: ClassVar[list[str]] = [TEXT_CSS, _CSS]
    _esm = """
    export function render({model}) {
      const bar = Object.assign(document.createElement("div"), {className: "bar"})
      bar.innerHTML = '<button></button><div class="status"></div>'
      const [button, status] = bar.children
      button.onclick = () => model.send_msg(model.action)
      function draw() {
        const {action} = model
        if (button.className !== action) button.className = button.textContent = action
        button.hidden = !action
        status.innerHTML = model.status
      }
      model.on(["action", "status"], draw)
      draw()
      return bar
    }"""

    def __init__(
        self,
        task: Task[Any] | Sequence[Task[Any]],
        start: Callable[[], None],
        describe: Callable[[], str],
        stop: Callable[[], None] | None = None,
        is_finished: Callable[[], bool] = lambda: False,
    ) -> None:
        super().__init__(margin=0, sizing_mode="stretch_width")
        self._tasks = [task] if isinstance(task, Task) else task
        self._actions = {"Run": start, "Stop": stop or self._tasks[0].stop}
        self._describe = describe
        self._is_finished = is_finished
        self.on_msg(lambda event: self.press(event.data))
        for each in self._tasks:
            each.param.watch(self.refresh, ["running", "fraction", "compiling", "place", "error"])
        self.refresh()

    def press(self, action: str) -> None:
        """Run or stop, unless the button has changed since the click."""
        if action and action == self.action:
            self._actions[action]()

    def refresh(self, *_: Any) -> None:
        task = max(self._tasks, key=lambda x: (x.running, bool(x.error)))
        waiting = f" Sharing the server: number {task.place} in the queue."
        text = self._describe() + waiting * (task.running and task.place > 0)
        status = tag("p", _COMPILING if task.compiling else text, "caption if-current")
        status += tag("p", "Out of date: applying your edit…", "caption if-stale")
        if task.running:
            action = "Stop"
            status += f'<div class="progress"><div style="width:{task.fraction:.0%}"></div></div>'
        else:
            action = "" if self._is_finished() and not task.error else "Run"
        if task.error:
            status = tag("p", reworded(task.error), "error")
        self.param.update(action=action, status=status)
