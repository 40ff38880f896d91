// The browser's end of `Dropper`. It sends a file's next piece only when the server asks for it,
// so pieces arrive in order, and other messages can pass between them.

const INVITATION = "Drop a file here, or <b>choose one</b>"

export function render({model}) {
  const place = document.createElement("label")
  place.innerHTML = `<input type="file"><span>${INVITATION}</span>`
  const [input, text] = place.children
  let file, id

  async function send(start) {
    const {name, size} = file, piece = {id, name, size, start}
    text.textContent = `Sending ${name}: ${Math.round(100 * start / (size || 1))}%`
    try {
      piece.content = await file.slice(start, start + model.piece_bytes).arrayBuffer()
    } catch {
      piece.content = null  // as for a folder
    }
    if (piece.id === id) model.send_msg(piece)
  }

  function begin(chosen) {
    if (!chosen) return
    file = chosen
    id = Math.random()
    send(0)
  }

  model.on("msg:custom", (asked) => {
    if (asked.id !== id) return
    if (asked.start) return send(asked.start)
    text.innerHTML = INVITATION
    input.value = ""  // or the same file could not be chosen again
  })
  input.onchange = () => begin(input.files[0])
  place.ondragover = (event) => { event.preventDefault(); place.className = "over" }
  place.ondragleave = () => { place.className = "" }
  place.ondrop = (event) => {
    event.preventDefault()
    place.className = ""
    begin(event.dataTransfer.files[0])
  }
  return place
}
