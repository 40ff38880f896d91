// A box for each price. The browser owns a box from a keystroke until the server has answered it,
// so no redraw can move the cursor or overwrite what is being typed.

const HEADING = /^\s*(costs?|prices?)\b\D*$/i
const plain = (name) => name.trim().toLowerCase().replace(/[\s_]+/g, " ")

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties)
  made.append(...children)
  return made
}

export function render({model}) {
  const table = element("div", {role: "table"})
  let rows = [], serial = 0

  function send(message) {
    serial = Math.max(serial, model.cells.answered) + 1  // another view may have sent some
    model.send_msg({...message, serial})
    dispatchEvent(new Event("frugalfit-edit"))
  }

  function commit(edited) {
    send({prices: edited.map((row) => [row.name, row.box.value])})
    for (const row of edited) Object.assign(row, {isTyping: false, serial})
  }

  // One column fills the boxes from this one down. With two, the first names the variables.
  function paste(event, start) {
    const text = event.clipboardData.getData("text/plain").replace(/(\r?\n)+$/, "")
    if (!/[\t\n\r]/.test(text)) return
    event.preventDefault()
    const lines = text.split(/\r\n?|\n/).map((line) => line.split("\t"))
    const column = lines.some((line) => line.length > 1) ? 1 : 0
    if (HEADING.test(lines[0][column] ?? "")) lines.shift()
    const named = (name) =>
      rows.find((row) => row.name === name) ?? rows.find((row) => plain(row.name) === plain(name))
    const first = rows.indexOf(start)
    const targets = lines.map((line, i) => column ? named(line[0]) : rows[first + i])
    const stray = targets.indexOf(undefined)
    if (stray >= 0) {
      start.fault.textContent = "Nothing was pasted. " + (column
        ? `There is no row '${lines[stray][0]}'. Copy names and prices, or prices alone.`
        : `You copied ${lines.length} lines, and the rows from here down take ${stray}.`)
      return
    }
    targets.forEach((row, i) => { row.box.value = (lines[i][column] ?? "").trim() })
    commit(targets)
  }

  function press(event, row) {
    const back = event.shiftKey ? -1 : 1
    const step = {Enter: back, ArrowDown: 1, ArrowUp: -1}[event.key]
    if (event.key === "Escape") {
      row.isTyping = false
      send({forget: row.name})
    } else if (step && !event.isComposing) {
      event.preventDefault()
      if (row.isTyping) commit([row])
      rows[rows.indexOf(row) + step]?.box.focus()
    }
  }

  function makeRow([name, kind]) {
    const box = element("input", {ariaLabel: `Price of ${name}`, autocomplete: "off", inputMode: "decimal"})
    const row = {name, box, serial: 0, fault: element("div", {className: "fault", role: "alert"})}
    box.oninput = () => { row.isTyping = true }
    box.onblur = () => row.isTyping && commit([row])
    box.onfocus = () => box.select()
    box.onkeydown = (event) => press(event, row)
    box.onpaste = (event) => paste(event, row)
    row.others = model.titles.slice(2).map(() => {
      if (!model.statuses.length) return element("div", {className: "note"})
      const options = model.statuses.map((status) => new Option(status))
      const mixed = element("option", {hidden: true}, "mixed")
      // Tab goes from price to price. Alt and the right arrow reach the list.
      const list = element("select", {ariaLabel: `Use of ${name}`, tabIndex: -1}, ...options, mixed)
      box.addEventListener("keydown", (event) => {
        if (event.altKey && event.key === "ArrowRight") { event.preventDefault(); list.focus() }
      })
      list.onchange = () => { send({status: [name, list.value]}); row.serial = serial }
      return list
    })
    const cells = [element("div", {className: "name"}, name), box, ...row.others, row.fault]
    row.element = element("div", {role: "row", className: kind}, ...cells)
    return row
  }

  let drawn
  function draw() {
    const {rows: lines, remarks, answered} = model.cells
    const layout = JSON.stringify(lines.map((line) => line.slice(0, 2)))
    if (layout !== drawn) {
      drawn = layout
      rows = lines.map(makeRow)
      const titles = model.titles.map((title) => element("div", {role: "columnheader"}, title))
      const head = element("div", {role: "row", className: "head"}, ...titles)
      table.replaceChildren(head, ...rows.map((row) => row.element))
    }
    lines.forEach(([, , price, fault, ...others], i) => {
      const {box, ...row} = rows[i]
      row.element.firstChild.dataset.remark = remarks[i]
      if (row.isTyping || row.serial > answered) return
      if (box.value !== price) {
        box.value = price
        if (box.matches(":focus")) box.select()
      }
      box.ariaInvalid = String(Boolean(fault))
      if (row.fault.textContent !== fault) row.fault.textContent = fault
      row.others.forEach((cell, j) => {
        cell[model.statuses.length ? "value" : "textContent"] = cell.title = others[j]
      })
    })
  }

  table.style.setProperty("--columns", model.columns)
  model.on("cells", draw)
  draw()
  return table
}
