const TYPING_PAUSE_MILLISECONDS = 600

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties)
  element.append(...children)
  return element
}

export function render({model}) {
  const list = make("div", {})
  const clear = make("button", {onclick: () => { model.values = {} }}, "Clear")
  let rows = new Map()
  let timer

  function send() {
    clearTimeout(timer)
    const entered = [...rows.values()].map(row => [row.name, row.read()])
    model.values = {...model.values, ...Object.fromEntries(entered)}
  }

  function makeRow([name, group, hint, choices]) {
    const box = choices.length
      ? make("select", {}, ...["", ...choices].map(choice => new Option(choice, choice)))
      : make("input", {placeholder: hint, autocomplete: "off"})
    const missing = make("input", {type: "checkbox", ariaLabel: `No result for ${name}`})
    box.ariaLabel = `Value of ${name}`
    box.onchange = missing.onchange = send
    box.oninput = () => {
      clearTimeout(timer)
      timer = setTimeout(send, TYPING_PAUSE_MILLISECONDS)
    }
    const element = make(
      "div", {className: "row"},
      make("h4", {}, group), make("span", {}, name), box, make("label", {}, missing, "no result"),
    )
    function write() {
      const value = Object.hasOwn(model.values, name) ? model.values[name] : ""
      box.disabled = missing.checked = value === model.missing
      box.value = missing.checked ? "" : value
    }
    write()
    return {name, group, element, write, read: () => missing.checked ? model.missing : box.value}
  }

  // Rows that stay are left in place, so that the cursor stays too.
  function draw() {
    const old = rows
    rows = new Map(model.fields.map(field => {
      const key = JSON.stringify(field)
      return [key, old.get(key) ?? makeRow(field)]
    }))
    for (const [key, row] of old) if (!rows.has(key)) row.element.remove()
    const wanted = [...rows.values()]
    wanted.forEach(({element, group}, k) => {
      element.firstChild.hidden = !group || group === wanted[k - 1]?.group
      if (list.children[k] !== element) list.insertBefore(element, list.children[k] ?? null)
    })
    clear.hidden = !wanted.length
  }

  model.on("fields", draw)
  model.on("values", () => rows.forEach(row => row.write()))
  draw()
  return make("div", {className: "form"}, list, clear)
}
