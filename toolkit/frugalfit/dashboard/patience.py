"""Making a table that is still being drawn wait with an update, and not lose it."""

from panel.custom import JSComponent


class TablePatience(JSComponent):
    """Takes no room. One on a page serves all its tables.

    Until Tabulator is ready, Panel drops new rows, and new columns raise an error that loses every
    other update in their message. A quick job's result tends to arrive at just that moment.
    """

    _esm = """
    export function render() {
      const table = Bokeh.Models["panel.models.tabulator.DataTabulator"]
      const view = table.prototype.default_view.prototype
      if (view.patient) return
      view.patient = true
      const {init_callbacks, setData} = view
      view.init_callbacks = function () {
        init_callbacks.call(this)
        const grid = this.tabulator, setColumns = grid.setColumns.bind(grid)
        grid.setColumns = (columns) => grid.initialized
          ? setColumns(columns)
          : grid.on("tableBuilt", () => { setColumns(columns); this.setHidden() })
      }
      view.setData = async function () {
        while (this._initializing || this._building || !this.tabulator?.initialized) {
          await new Promise((wake) => setTimeout(wake, 50))
          if (this.is_destroyed) return new Promise(() => {})
        }
        return setData.call(this)
      }
    }"""

    def __init__(self) -> None:
        super().__init__(margin=0, height=0)
