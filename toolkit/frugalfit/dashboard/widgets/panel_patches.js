// Mends faults in Panel's own scripts, for which it has no setting.

const kind = (name) => Bokeh.Models[`panel.models.${name}`].prototype

// Showing a text pane that is yet to be drawn raises an error that loses the rest of its message.
function allowEarlyShowing(pane) {
  const {connect_signals} = pane
  pane.connect_signals = function () {
    this.container ??= document.createElement("div")  // drawing replaces it
    connect_signals.call(this)
  }
}

// A Material widget reads its values, is drawn, and only then listens for changes.
function keepEarlyValues(widget) {
  const {watch} = widget
  widget.watch = function (view, name, update, isState) {
    watch.apply(this, arguments)
    if (isState && !this.children.includes(name) && !this.events.includes(name)) update()
  }
}

// A Material widget writes what it has drawn back to its model, even if the server has changed that
// since. A list then loses its options, or a field stays disabled. Until the user next acts, a
// value that came from the server can only be such an echo.
function stopStaleWrites(widget) {
  const {watch} = widget, guarded = new WeakSet()
  let received = []
  for (const action of ["pointerdown", "pointerup", "click", "keydown", "input"]) {
    addEventListener(action, () => { received = [] }, true)
  }
  widget.watch = function () {
    const {data, events} = this, {setv} = data
    const isEcho = ([name, value]) => name === "disabled" || !events.includes(name)
      && received.some((x) => x.data === data && name in x.changes && x.changes[name] === value)
    if (!guarded.has(data)) {
      guarded.add(data)
      data.setv = function (changes, options) {
        if (options?.sync === false) received.push({data, changes})
        else changes = Object.fromEntries(Object.entries(changes).filter((x) => !isEcho(x)))
        return setv.call(this, changes, options)
      }
    }
    watch.apply(this, arguments)
  }
}

// A notebook sends every update straight back to the kernel. The echo of a whole page passes
// Jupyter's limit on a message, which closes the connection.
function stopEchoes(link) {
  const {_document_changed} = link
  link._document_changed = function (event) {
    if (event.sync !== false) _document_changed.call(this, event)
  }
}

// The theme restyles plots. On hearing of it the server walks the whole page, or raises
// an error if the page has been turned meanwhile.
function keepStylesHere(element) {
  const {setv} = element
  element.setv = function (changes, options) {
    return setv.call(this, changes, "stylesheets" in changes ? {...options, sync: false} : options)
  }
}

// A button that is disabled before it is drawn raises an error that loses the rest of its message.
function allowEarlyDisabling(button) {
  const {controls} = button
  button.controls = function () { return [...controls.call(this)].filter(Boolean) }
}

if (!Bokeh.frugalfitPatched) {
  Bokeh.frugalfitPatched = true
  allowEarlyDisabling(Bokeh.require("models/widgets/abstract_button").AbstractButtonView.prototype)
  keepStylesHere(Bokeh.require("models/ui/styled_element").StyledElement.prototype)
  allowEarlyShowing(kind("markup.HTML").default_view.prototype)
  // Panel 1.12 has mended the rest, but Python 3.11 stays on 1.9.
  if (IS_PANEL_1_9) {
    keepEarlyValues(kind("esm.ReactComponent"))
    stopStaleWrites(kind("esm.ReactComponent"))
    stopEchoes(kind("comm_manager.CommManager"))
  }
}

export function render() {}
