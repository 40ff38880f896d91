function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties)
  element.append(...children)
  return element
}

export function render({model}) {
  const grid = make("div", {className: "grid"})

  function stepButtons(name, current, count) {
    const choices = Array.from({length: count}, (_, k) => [k + 1, `${k + 1}`, `in step ${k + 1}`])
    choices.push([count + 1, "+", "in a new last step"], [0, "none", "in no step"])
    const buttons = choices.map(([step, text, meaning]) => make("button", {
      ariaLabel: `Put ${name} ${meaning}`,
      ariaPressed: String(step === current),
      className: step ? "" : "none",
      title: `Put it ${meaning}`,
      onclick: () => step === current || model.send_msg({name, step}),
    }, text))
    return make("div", {className: "steps"}, ...buttons)
  }

  function afterList(name, current) {
    const list = make("select", {ariaLabel: `Measure ${name} only after`})
    list.append(new Option("any time", ""))
    if (current) list.append(new Option(`after ${current}`, current, true, true))
    list.className = current ? "set" : ""
    // Filled when it is used, since a wide table would have thousands of options.
    list.onfocus = list.onpointerdown = () => {
      list.onfocus = list.onpointerdown = null
      const others = model.rows.map(([other]) => other).filter(x => x !== name && x !== current)
      list.append(...others.map(other => new Option(`after ${other}`, other)))
    }
    list.onchange = () => {
      model.send_msg({name, after: list.value})
      list.value = current  // until the server agrees
    }
    return list
  }

  function draw() {
    const focused = grid.getRootNode().activeElement?.ariaLabel
    const count = Math.max(0, ...model.rows.map(row => row[2]))
    const titles = ["Variable", "Price alone", "Step", "Allowed"].map(x => make("span", {}, x))
    const rows = model.rows.map(([name, price, step, after]) => make(
      "div", {className: "row"},
      make("span", {className: "name"}, name), make("span", {className: "price"}, price),
      stepButtons(name, step, count), afterList(name, after),
    ))
    grid.replaceChildren(make("div", {className: "row head"}, ...titles), ...rows)
    const controls = [...grid.querySelectorAll("button, select")]
    controls.find(x => x.ariaLabel === focused)?.focus({preventScroll: true})
  }

  model.on("rows", draw)
  draw()
  return make("div", {className: "frame"}, grid)
}
