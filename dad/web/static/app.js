// The page's side of dad web. It holds no state: controls name an action, and the server sends the next frame.

import { adopt, morph, unanswered } from "./morph.js";
import { connect, SHUT_OUT } from "./socket.js";
import "./terminal.js";
import "./time.js";

const SETTLE_MS = 500;
const app = document.getElementById("app");
const toasts = document.getElementById("toasts");
const tab = crypto.randomUUID();
const calls = new Map();
const early = [];
let socket;
let lastCall = 0;
let cards;
let settling;
let shownPath = location.pathname;

/** Runs one of the server's named actions. Resolves to whether it worked; a failure has been shown. */
export function perform(action, args = {}) {
  const message = JSON.stringify({ id: ++lastCall, action, arguments: args });
  if (document.body.dataset.link === "down") return Promise.resolve(fail("Not connected, so nothing was done."));
  if (socket.readyState === WebSocket.OPEN) socket.send(message);
  else early.push(message);
  return new Promise((resolve) => calls.set(lastCall, resolve));
}

/** Sends sound, which is dropped while there is no connection. */
export function stream(bytes) {
  if (socket.readyState === WebSocket.OPEN) socket.send(bytes);
}

export const effects = {
  answer({ id, error }) {
    calls.get(id)?.(error ? fail(error) : true);
    calls.delete(id);
  },
  toast: ({ text }) => toast(text, "good"),
  remember({ name, value }) {
    document.cookie = `${name}=${encodeURIComponent(value)}; path=/; max-age=31536000; samesite=lax`;
  },
  async notify({ title, text, tag, path }) {
    if (window.Notification?.permission !== "granted" || document.hasFocus()) return;
    const worker = await navigator.serviceWorker.ready;
    worker.showNotification(title, { body: text, tag, renotify: true, data: path, icon: "/static/icon.svg" });
  },
};

function toast(text, tone) {
  const note = Object.assign(document.createElement("p"), { className: tone, textContent: text });
  toasts.append(note);
  toasts.hidePopover(); // Showing it again lifts it above a dialog.
  toasts.showPopover();
  note.onclick = () => note.remove();
  setTimeout(() => note.remove(), 4000 + Math.min(60 * text.length, 20000));
}

function fail(text) {
  toast(text, "bad");
  return false;
}

function settle() {
  const { theme, zoom, waiting } = app.dataset;
  Object.assign(document.documentElement.style, {
    colorScheme: theme === "system" ? "" : theme,
    fontSize: `${zoom}%`,
  });
  document.title = `${waiting > 0 ? `(${waiting}) ` : ""}${app.querySelector("h1").textContent} · dad`;
  app.querySelector("dialog:not([open])")?.showModal();
  guardCards();
}

/** When cards come or go, another request may slide under a finger that is already on its way. */
function guardCards() {
  const now = [...app.querySelectorAll(".need")].map((card) => card.id).join();
  if (cards !== undefined && cards !== now) {
    document.body.classList.add("settling");
    clearTimeout(settling);
    settling = setTimeout(() => document.body.classList.remove("settling"), SETTLE_MS);
  }
  cards = now;
}

function show({ html, path, effects: wanted }) {
  const frame = Object.assign(document.createElement("template"), { innerHTML: html });
  morph(app, frame.content.firstElementChild);
  if (path !== shownPath && path !== location.pathname) {
    history.pushState(null, "", path);
    scrollTo(0, 0);
  }
  shownPath = path;
  settle();
  document.body.dataset.link = "up";
  wanted.forEach((each) => effects[each.effect](each));
}

function open() {
  socket = connect(`page?${new URLSearchParams({ tab, path: location.pathname })}`);
  socket.onopen = () => early.splice(0).forEach((message) => socket.send(message));
  socket.onmessage = ({ data }) => show(JSON.parse(data));
  socket.onclose = async ({ code }) => {
    document.body.dataset.link = "down";
    early.length = 0;
    for (const id of calls.keys()) effects.answer({ id, error: "The connection dropped before an answer came." });
    const probe = await fetch("/", { method: "HEAD" }).catch(() => null);
    if (code === SHUT_OUT || probe?.status === 401) location.reload();
    else setTimeout(open, 1000);
  };
}

const use = (control, fields) => perform(control.dataset.do, { ...JSON.parse(control.dataset.with), ...fields });

/** A second tap while the first is under way does nothing. */
async function once(control, work) {
  if (control.ariaBusy) return false;
  control.ariaBusy = "true";
  return work().finally(() => (control.ariaBusy = null));
}

async function allowNotifications() {
  if ((await window.Notification?.requestPermission()) === "granted") toast("Notifications are on.", "good");
  else fail("This browser does not allow notifications here. On an iPhone, add the page to the Home Screen first.");
}

addEventListener("click", (event) => {
  const control = event.target.closest("a[href^='/'], button");
  if (control?.href && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    perform("go", { path: control.pathname });
  } else if (control?.dataset.do) once(control, () => use(control));
  else if (control?.dataset.copy) navigator.clipboard.writeText(control.dataset.copy).then(() => toast("Copied.", "good"));
  else if (control?.hasAttribute("data-notify")) allowNotifications();
});

addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const fields = [...form.elements].filter((field) => field.name && !field.dataset.do);
  const sent = Object.fromEntries(fields.map((field) => [field.name, field.value]));
  const worked = await once(event.submitter ?? form, () => use(form, sent));
  if (worked && form.hasAttribute("data-reset") && fields.every((field) => field.value === sent[field.name])) form.reset();
});

addEventListener("input", async ({ target: field }) => {
  if (!field.dataset.do) return;
  unanswered.set(field, (unanswered.get(field) ?? 0) + 1);
  await use(field, { [field.name]: field.value });
  unanswered.set(field, unanswered.get(field) - 1);
});

const ZOOM_KEYS = { "+": "in", "=": "in", "-": "out", 0: "reset" };
const STEPS = { j: 1, k: -1, ArrowDown: 1, ArrowUp: -1 };

function onKey(event) {
  const { key, target } = event;
  if ((event.ctrlKey || event.metaKey) && ZOOM_KEYS[key]) return perform("zoom", { step: ZOOM_KEYS[key] });
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input, textarea, select, dad-terminal *")) return;
  const layer = app.querySelector("dialog") ?? app;
  const control = [...layer.querySelectorAll("[data-key]")].find((each) => each.dataset.key.split(" ").includes(key));
  if (control) control.matches("input") ? control.focus() : control.click();
  const items = STEPS[key] && (key.length === 1 || target.matches("[data-item]")) ? [...layer.querySelectorAll("[data-item]")] : [];
  items[Math.max(0, items.indexOf(target) + STEPS[key])]?.focus();
  return control || items.length;
}

addEventListener("keydown", (event) => {
  if (!onKey(event)) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

addEventListener("cancel", (event) => {
  event.preventDefault();
  perform("close_dialog");
}, true);

addEventListener("popstate", () => perform("go", { path: location.pathname }));
navigator.serviceWorker?.register("/static/worker.js", { scope: "/" }).catch(() => {}); // Refused on an untrusted certificate.
navigator.serviceWorker?.addEventListener("message", ({ data }) => perform("go", { path: data }));
adopt(app);
settle();
open();
