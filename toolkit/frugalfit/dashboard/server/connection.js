// The browser's end of connection.py: it keeps the tab's work, and watches the connection.

const CHUNK_BYTES = 2e6
const PING_MS = 3000
const TICK_MS = 500
const SILENCE_MS = 8000  // with no answer, the page takes no more edits
const GIVE_UP_MS = 15000  // and then it reloads, if the server answers anything else
const ASLEEP_MS = 90000  // longer than a hidden tab's timers are put off
const LEAVING_MS = 10000  // Firefox closes the socket as soon as it sets out for another page
const EXPIRY_MS = 7 * 24 * 3600e3
const CLOSED = "Disconnected from the server", SILENT = "The server is not answering"
const STALE = Object.entries(STALE_STYLES)

const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms))
const done = (request) => new Promise((resolve, reject) => {
  request.onsuccess = request.oncomplete = () => resolve(request.result)
  request.onerror = request.onabort = () => reject(request.error)
})

// The parts are in IndexedDB, under a random name that only this tab's sessionStorage holds.
class Store {
  parts = new Map()
  #note = `frugalfit ${location.pathname}`

  constructor() {
    let note = {}
    try { note = JSON.parse(sessionStorage[this.#note] ?? "{}") } catch {}
    this.previous = note.name
    this.hasLostEdit = Boolean(note.hasLostEdit)
    // A duplicated tab has a copy of the note, and must not write over the original's work.
    this.name = note.hasLeft ? note.name : crypto.getRandomValues(new Uint32Array(4)).join("-")
  }

  note(facts = {}) {
    try { sessionStorage[this.#note] = JSON.stringify({name: this.name, ...facts}) } catch {}
  }

  #range = (name) => IDBKeyRange.bound([name], [name, []])

  forget() {
    sessionStorage.removeItem(this.#note)
    const transaction = this.database.transaction("parts", "readwrite")
    transaction.objectStore("parts").delete(this.#range(this.name))
    transaction.commit()
  }

  async load() {
    const opening = indexedDB.open("frugalfit")
    opening.onupgradeneeded = () => {
      for (const name of ["parts", "visits"]) opening.result.createObjectStore(name)
    }
    this.database = await done(opening)
    if (!this.previous) return
    const parts = this.database.transaction("parts").objectStore("parts")
    const range = this.#range(this.previous)
    const [keys, blobs] = await Promise.all([parts.getAllKeys(range), parts.getAll(range)].map(done))
    for (const [i, [, part]] of keys.entries()) {
      // A copy, since a stored blob cannot be read once its record has been deleted.
      this.parts.set(part, new Blob([await blobs[i].arrayBuffer()]))
    }
  }

  async save(names, news) {
    for (const [part, chunks] of news) this.parts.set(part, new Blob(chunks))
    for (const part of this.parts.keys()) if (!names.includes(part)) this.parts.delete(part)
    const transaction = this.database.transaction(["parts", "visits"], "readwrite")
    const parts = transaction.objectStore("parts"), visits = transaction.objectStore("visits")
    // What is there decides, because another tab may have cleared this one's work as expired.
    const stored = (await done(parts.getAllKeys(this.#range(this.name)))).map(([, part]) => part)
    for (const part of stored) if (!this.parts.has(part)) parts.delete([this.name, part])
    for (const [part, blob] of this.parts) {
      if (news.has(part) || !stored.includes(part)) parts.put(blob, [this.name, part])
    }
    visits.put(Date.now(), this.name)
    const [tabs, times] = await Promise.all([visits.getAllKeys(), visits.getAll()].map(done))
    for (const tab of tabs.filter((_, i) => times[i] < Date.now() - EXPIRY_MS)) {
      parts.delete(this.#range(tab))
      visits.delete(tab)
    }
    await done(transaction)
  }
}

// A modal dialog, so that nothing behind it takes a click or a key.
function makeCover() {
  const dialog = document.body.appendChild(document.createElement("dialog"))
  dialog.className = "frugalfit-cover"
  dialog.innerHTML = `<style>
    .frugalfit-cover { border: none; border-radius: 10px; font: 14px/1.45 sans-serif;
      max-width: 420px; outline: none; padding: 8px 24px }
    .frugalfit-cover::backdrop { background: #555d }
    </style><h3></h3><p></p>`
  let isUp = false
  dialog.oncancel = (event) => event.preventDefault()
  dialog.onclose = () => isUp && !dialog.open && dialog.showModal()
  return {
    show(title, text) {
      dialog.querySelector("h3").textContent = title
      dialog.querySelector("p").textContent = text
      isUp = true
      if (!dialog.open) dialog.showModal()
    },
    hide() {
      isUp = false
      dialog.close()
    },
  }
}

// Bokeh offers no way to its socket, and says nothing of a loss once the user has declined to leave.
function socketOf(send) {
  const original = WebSocket.prototype.send
  return new Promise((resolve) => {
    WebSocket.prototype.send = function (data) {
      if (this.protocol === "bokeh") {
        WebSocket.prototype.send = original
        resolve(this)
      }
      return original.call(this, data)
    }
    send()
  })
}

// Ask for a script, since asking for the page would start a session. A proxy whose server is down
// answers too, but with an error.
async function serverAnswers() {
  const scripts = [...document.scripts].map((script) => script.src)
  const own = scripts.find((src) => src.startsWith(location.origin) && src.includes("/static/"))
  try {
    const options = {method: "HEAD", cache: "no-store", signal: AbortSignal.timeout(5000)}
    const {status} = await fetch(own ?? "static/js/bokeh.min.js", {...options, redirect: "manual"})
    return status < 500 && status !== 404
  } catch {
    return false
  }
}

async function connect(model) {
  const store = new Store(), cover = makeCover()
  let pings = 0, heard = Date.now(), silence = null
  let lastEdit = 0, isRestored = !store.previous, isKeeping = true
  let saving = Promise.resolve(), isLoggingOut = false, leavingAt = 0

  const root = document.documentElement
  const markKept = (isKept) => root.toggleAttribute("data-kept", isKept)
  const markStale = (isStale) => STALE.forEach(([name, value]) =>
    root.style.setProperty(name, isStale ? value : ""))

  function ping() {
    silence ??= 0
    model.send_msg({ping: ++pings})
  }

  function noteEdit() {
    markKept(false)
    lastEdit = pings + 1
    markStale(true)
    setTimeout(ping)  // after the edit itself has been sent
  }

  function drawCover(trouble) {
    if (trouble) {
      const fate = isKeeping ? "with your work" : "but this browser could not keep your work"
      cover.show(trouble, `This page will come back by itself, ${fate}.`)
    } else if (isRestored) {
      cover.hide()
    } else {
      cover.show("Restoring your work…", "This tab has kept it.")
    }
  }

  model.on("msg:custom", (message) => {
    if (message.pong >= lastEdit) {
      markStale(false)
      isKeeping = !message.fault
      if (message.isKept) saving.then(() => message.pong >= lastEdit && markKept(true))
    } else if (message.isRestored) {
      isRestored = true
      drawCover()
    } else if (message.names) {
      const news = new Map(message.parts instanceof Map ? message.parts : Object.entries(message.parts))
      saving = saving.then(() => store.save(message.names, news))
        .catch(() => model.send_msg({refused: true}))
    }
  })
  addEventListener("frugalfit-edit", noteEdit)
  // Later Material inputs send only what is typed, and leave the server to set the value.
  let isTyping = false
  function noteTyped() {
    if (isTyping) noteEdit()
    isTyping = false
  }
  model.document.on_change((event) => {
    if (event.sync === false) return
    if (event.attr === "value_input") isTyping = true
    if (event.attr === "value") {
      isTyping = false
      noteEdit()
    }
  })
  addEventListener("keyup", (event) => event.key === "Enter" && noteTyped(), true)
  addEventListener("focusout", noteTyped, true)
  addEventListener("click", (event) => {
    isLoggingOut = event.composedPath().some((target) => /\/logout$/.test(target.pathname ?? ""))
  }, true)
  addEventListener("beforeunload", () => { leavingAt = Date.now() })
  addEventListener("pagehide", () => {
    if (isLoggingOut) store.forget()  // the next to log in here may be someone else
    else store.note({hasLeft: true, hasLostEdit: lastEdit > 0 && !root.hasAttribute("data-kept")})
  })
  addEventListener("pageshow", () => store.note())

  drawCover()
  const socket = await socketOf(ping)
  const isClosed = () => socket.readyState !== WebSocket.OPEN
  socket.addEventListener("message", () => { heard = Date.now(); silence = null })
  socket.addEventListener("close", () => drawCover(CLOSED))

  await store.load().catch(() => store.parts.clear())
  store.note()
  const chunks = [...store.parts].flatMap(([part, blob]) =>
    Array.from({length: Math.ceil(blob.size / CHUNK_BYTES)}, (_, i) => [part, i * CHUNK_BYTES]))
  const about = {chunks: chunks.length, hasLostEdit: store.hasLostEdit}
  if (!chunks.length) model.send_msg(about)
  for (const [part, start] of chunks) {
    const data = await store.parts.get(part).slice(start, start + CHUNK_BYTES).arrayBuffer()
    model.send_msg({...about, part, start, data})
  }

  // Silence is counted in ticks, so that a busy browser does not blame the server.
  for (let queued = 0; ; await sleep(TICK_MS)) {
    const isUploading = socket.bufferedAmount < queued
    queued = socket.bufferedAmount
    if (silence !== null) silence = isUploading ? 0 : silence + TICK_MS
    else if (!isClosed() && Date.now() - heard > PING_MS) ping()
    const hasSlept = Date.now() - heard > ASLEEP_MS && !isUploading && !queued
    drawCover(isClosed() ? CLOSED : (silence > SILENCE_MS || hasSlept) && SILENT)
    if (Date.now() - leavingAt < LEAVING_MS) continue
    if ((isClosed() || hasSlept || silence > GIVE_UP_MS) && await serverAnswers()) {
      // A server that was only busy now answers on the socket too.
      for (let i = 0; i < 10 && !isClosed() && silence !== null; i++) await sleep(TICK_MS)
      if (isClosed() || silence !== null) break
    }
  }
  await saving
  isLoggingOut = false
  globalThis.frugalfitIsReloading = true
  location.reload()
}

export function render({model}) {
  connect(model)
}
