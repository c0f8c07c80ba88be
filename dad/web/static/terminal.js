// <dad-terminal agent=ID [readonly]> is an agent's live terminal. `send(text)` types into it.

import { connect, SHUT_OUT } from "./socket.js";

const MAC = /Mac|iPhone|iPad/.test(navigator.platform);
const WINDOWS = navigator.platform.startsWith("Win");
const SMALLEST_FONT = 8;
const SWIPE_PIXELS = 40;
const [WHEEL_UP, WHEEL_DOWN] = ["\x1b[<64;1;1M", "\x1b[<65;1;1M"];
const COPY_WINDOW_MS = 2000;
// What agents' prompts expect for the keys that a plain terminal cannot tell apart.
const KEYS = {
  "Shift+Enter": "\x1b[13;2u",
  "Ctrl+Enter": "\x1b[13;5u",
  "Ctrl+Backspace": "\x17",
  "Alt+Backspace": "\x17",
  "Meta+Backspace": "\x15",
  "Ctrl+Delete": "\x1bd",
  "Alt+Delete": "\x1bd",
  "Meta+ArrowLeft": "\x1b[H",
  "Meta+ArrowRight": "\x1b[F",
};
const TOUCH_KEYS = { Esc: "\x1b", Tab: "\t", "⇧Tab": "\x1b[Z", "^C": "\x03", "↑": "\x1b[A", "↓": "\x1b[B", "←": "\x1b[D", "→": "\x1b[C", Enter: "\r" };
const THEME = {
  background: "#0b0d12", foreground: "#d9dde7", cursor: "#a5a8ff", selectionBackground: "#3a3f7a",
  black: "#1b1e27", red: "#ff7a7f", green: "#5fd69b", yellow: "#f2c55c", blue: "#7ab0ff", magenta: "#cf9bff",
  cyan: "#5fd4e0", white: "#c9cdd8", brightBlack: "#6f7688",
};

const make = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));

function chord({ ctrlKey, altKey, metaKey, shiftKey, key }) {
  const parts = [ctrlKey && "Ctrl", altKey && "Alt", metaKey && "Meta", shiftKey && "Shift"];
  return [...parts.filter(Boolean), key.length === 1 ? key.toUpperCase() : key].join("+");
}

let library;
function load() {
  const styled = (onload) => make(document.head, "link", { rel: "stylesheet", href: "/static/xterm.css", onload });
  return (library ??= Promise.all([import("./xterm.js"), new Promise(styled)]));
}

class LiveTerminal extends HTMLElement {
  #socket;
  #screen;
  #note;
  #fit;
  #leads = false;
  #releasedAt = -Infinity;
  #watcher = new ResizeObserver(() => this.#measure());

  async connectedCallback() {
    const [{ Terminal, FitAddon, WebLinksAddon }] = await load();
    if (!this.isConnected) return;
    const readonly = this.hasAttribute("readonly");
    this.#screen = make(this, "div", { className: "screen" });
    this.#note = make(this, "p", { className: "note" });
    this.xterm = new Terminal({
      theme: THEME,
      fontFamily: getComputedStyle(this).fontFamily,
      scrollback: 0, // tmux keeps it.
      disableStdin: readonly,
      macOptionClickForcesSelection: true,
    });
    this.xterm.loadAddon((this.#fit = new FitAddon()));
    this.xterm.loadAddon(new WebLinksAddon());
    this.xterm.open(this.#screen);
    this.xterm.attachCustomKeyEventHandler((event) => this.#onKey(event));
    this.xterm.onData((text) => this.send(text));
    this.xterm.parser.registerOscHandler(52, (data) => this.#copyFromTmux(data));
    this.onpointerup = () => (this.#releasedAt = performance.now());
    this.#screen.onclick = () => this.xterm.focus();
    if (!readonly) this.#supportTouch();
    if (!readonly && matchMedia("(pointer: fine)").matches && !document.activeElement.matches("input, dialog *")) this.xterm.focus();
    this.#watcher.observe(this.#screen);
    this.#connect();
  }

  disconnectedCallback() {
    const socket = this.#socket;
    this.#socket = null;
    socket?.close();
    this.#watcher.disconnect();
    this.xterm?.dispose();
    this.replaceChildren();
  }

  send(text) {
    this.#post(new TextEncoder().encode(text));
  }

  #post(message) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(message);
  }

  #connect() {
    const socket = (this.#socket = connect(`terminal/${encodeURIComponent(this.getAttribute("agent"))}`));
    let problem = "the connection dropped";
    socket.onopen = () => this.xterm.reset();
    socket.onmessage = ({ data }) => {
      if (socket !== this.#socket) return;
      if (typeof data !== "string") {
        this.dataset.state = "live";
        return this.xterm.write(new Uint8Array(data), () => socket.readyState === WebSocket.OPEN && socket.send(`{"drawn":${data.byteLength}}`));
      }
      const { size, leads, error } = JSON.parse(data);
      if (error) problem = error;
      else this.#resize(size, leads);
    };
    socket.onclose = ({ code }) => {
      if (socket !== this.#socket) return;
      this.dataset.state = "down";
      this.#note.textContent = `No terminal, and keys are not sent: ${problem}. Trying again…`;
      if (code !== SHUT_OUT) setTimeout(() => socket === this.#socket && this.#connect(), 1000);
    };
  }

  #resize([columns, rows], leads) {
    this.#leads = leads;
    this.xterm.resize(columns, rows);
    this.#note.textContent = "";
    if (leads === false && !this.hasAttribute("readonly")) {
      this.#note.textContent = `Sized by another terminal (${columns}×${rows})`;
      make(this.#note, "button", { textContent: "Fit here", onclick: () => this.#measure(true) });
    }
    // Rounding makes the room depend a little on the size, so measuring our own size again might never end.
    if (leads) this.xterm.options.fontSize = this.#fontSize;
    else this.#measure();
  }

  get #fontSize() {
    return parseFloat(getComputedStyle(this).fontSize);
  }

  /** Tells the server what would fit. A window whose size is not ours is drawn smaller instead. */
  #measure(claim = false) {
    const size = (this.xterm.options.fontSize = this.#fontSize);
    const { cols, rows } = this.#fit.proposeDimensions() ?? {};
    if (!cols || !rows) return;
    this.#post(JSON.stringify({ room: [Math.max(cols, 20), Math.max(rows, 5)], claim }));
    const scale = this.#leads ? 1 : Math.min(1, cols / this.xterm.cols, rows / this.xterm.rows);
    if (scale < 1) this.xterm.options.fontSize = Math.max(SMALLEST_FONT, Math.floor(size * scale));
  }

  /** False leaves the key to us or to the browser. */
  #onKey(event) {
    const keys = chord(event);
    if (keys === "Ctrl+Shift+V" || keys === (MAC ? "Meta+V" : WINDOWS && "Ctrl+V")) return false;
    if (keys !== "Ctrl+Shift+C" && !KEYS[keys]) return true;
    event.preventDefault();
    if (event.type !== "keydown") return false;
    if (KEYS[keys]) this.send(KEYS[keys]);
    else if (this.xterm.hasSelection()) navigator.clipboard.writeText(this.xterm.getSelection());
    return false;
  }

  /** tmux copies when a drag ends. At any other time this is an agent writing to the clipboard. */
  #copyFromTmux(data) {
    if (performance.now() - this.#releasedAt < COPY_WINDOW_MS && !this.hasAttribute("readonly")) {
      const bytes = Uint8Array.from(atob(data.split(";")[1]), (character) => character.charCodeAt(0));
      navigator.clipboard.writeText(new TextDecoder().decode(bytes));
    }
    return true;
  }

  /** The keys that a phone lacks, and a swipe as the mouse wheel. */
  #supportTouch() {
    let y;
    this.#screen.addEventListener("touchstart", ({ touches }) => (y = touches[0].clientY), { passive: true });
    this.#screen.addEventListener("touchmove", ({ touches: [{ clientY }] }) => {
      if (Math.abs(clientY - y) < SWIPE_PIXELS) return;
      this.send(clientY > y ? WHEEL_UP : WHEEL_DOWN);
      y = clientY;
    }, { passive: true });
    const bar = make(this, "div", { className: "keys", onpointerdown: (event) => event.preventDefault() });
    for (const [label, keys] of Object.entries(TOUCH_KEYS)) make(bar, "button", { textContent: label, onclick: () => this.send(keys) });
    make(bar, "button", { textContent: "Paste", onclick: async () => this.xterm.paste(await navigator.clipboard.readText()) });
  }
}

customElements.define("dad-terminal", LiveTerminal);
