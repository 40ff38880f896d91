// The browser's end of tables.py. A cell is written again only if its markup has changed, so a
// redraw leaves the cursor, and what is being typed, where they are.

const PAGE_BUTTONS = 5
const LEAST_TEXT_PIXELS = 116

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties)
  made.append(...children)
  return made
}

export function render({model}) {
  const head = element("tr"), body = element("tbody"), pager = element("nav", {ariaLabel: "Pages"})
  const table = element("table", {}, element("thead", {}, head), body)
  let drawnColumns

  function drawHead(columns) {
    if (drawnColumns === JSON.stringify(columns)) return
    drawnColumns = JSON.stringify(columns)
    head.replaceChildren(...columns.map(([title, width, align]) => {
      // Figures claim their own room. Text is given some, and a table that lacks it scrolls.
      const least = align === "left" ? `min(${width ?? LEAST_TEXT_PIXELS}px, 45vw)` : 0
      const style = `width: ${width ? `${width}px` : "auto"}; min-width: ${least}`
      return element("th", {className: align, scope: "col", style}, title)
    }))
    body.replaceChildren()
  }

  function write(cell, markup) {
    if (cell.markup === markup) return
    const hadCursor = cell.matches(":focus-within")
    cell.innerHTML = cell.markup = markup
    if (hadCursor) cell.firstElementChild?.focus()
  }

  function drawPager(page, pages) {
    const button = (label, to) => element("button", {
      disabled: to < 1 || to > pages,
      ariaCurrent: label === page ? "page" : null,
      onclick() {
        model.page = to
        ;[...pager.children].find((x) => x.textContent === String(label))?.focus()
      },
    }, label)
    const first = Math.max(1, Math.min(page - (PAGE_BUTTONS >> 1), pages - PAGE_BUTTONS + 1))
    const numbers = Array.from({length: Math.min(PAGE_BUTTONS, pages)}, (_, i) => first + i)
    pager.hidden = pages === 1
    if (pager.dataset.drawn === `${page} of ${pages}`) return
    pager.dataset.drawn = `${page} of ${pages}`
    const numbered = numbers.map((number) => button(number, number))
    pager.replaceChildren(button("Prev", page - 1), ...numbered, button("Next", page + 1))
  }

  function draw() {
    const {columns, rows, chosen} = model.cells
    const size = model.page_size || rows.length || 1
    const pages = Math.ceil(rows.length / size) || 1
    const page = Math.min(model.page, pages), start = (page - 1) * size
    const shown = rows.slice(start, start + size)
    drawHead(columns)
    while (body.rows.length > shown.length) body.deleteRow(-1)
    shown.forEach((cells, i) => {
      const row = body.rows[i] ?? body.appendChild(element(
        "tr", model.clickable ? {tabIndex: 0} : {},
        ...columns.map(([, , align]) => element("td", {className: align})),
      ))
      row.position = start + i
      row.ariaCurrent = row.position === chosen ? "true" : null
      cells.forEach((markup, j) => write(row.cells[j], markup))
    })
    drawPager(page, pages)
  }

  if (model.clickable) {
    body.onclick = ({target}) => model.send_msg({row: target.closest("tr").position})
    body.onkeydown = (event) => event.key === "Enter" && event.target.click()
  }
  body.onchange = ({target}) => {
    const cell = target.closest("td")
    cell.markup = null  // the server's answer replaces it, even if that undoes the edit
    model.send_msg({row: cell.parentNode.position, column: cell.cellIndex, text: target.value})
    dispatchEvent(new Event("frugalfit-edit"))
  }
  model.on(["cells", "page"], draw)
  draw()
  return element("div", {}, element("div", {className: "scrolling"}, table), pager)
}
