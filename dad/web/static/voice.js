// The microphone is open for as long as the server's frames say that voice is on, and its sound goes to the server.

import { effects, perform, stream } from "./app.js";

const PROBLEMS = {
  NotFoundError: "No microphone was found.",
  NotAllowedError: "The browser may not use the microphone. Allow it for this site, then turn voice on again.",
};
const LISTS = ["[aria-label=Mode] button", "[aria-label=Host] button", ".folders [data-item]", ".dashboard-page .agent [data-item]"];
const bar = () => document.getElementById("voice");
let listening;
let focusBefore;

class Listener {
  #context = new AudioContext();
  #node = this.#context.audioWorklet.addModule("/static/microphone.js").then(() => {
    const node = new AudioWorkletNode(this.#context, "microphone", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
    node.port.onmessage = ({ data }) => this.#send(data);
    return node;
  });
  #input;
  #turn = 0;
  #awake;

  /** Also when the system's microphone has changed. */
  async open() {
    const turn = this.#release();
    try {
      const node = await this.#node;
      const input = await navigator.mediaDevices.getUserMedia({ audio: { noiseSuppression: false, autoGainControl: false } });
      if (turn !== this.#turn) return input.getTracks().forEach((track) => track.stop());
      (this.#input = this.#context.createMediaStreamSource(input)).connect(node);
      input.getTracks()[0].onended = () => this.open();
      this.stayAwake();
    } catch ({ name, message }) {
      if (turn === this.#turn) perform("switch_voice", { on: false, why: PROBLEMS[name] ?? `The microphone would not open: ${message}` });
    }
  }

  stayAwake() {
    this.#awake = navigator.wakeLock?.request("screen").catch(() => null); // Refused to a hidden page.
  }

  close() {
    this.#release();
    this.#context.close();
  }

  #release() {
    this.#input?.mediaStream.getTracks().forEach((track) => track.stop());
    this.#input?.disconnect();
    this.#awake?.then((lock) => lock?.release());
    this.#input = null;
    return ++this.#turn;
  }

  #send(chunk) {
    if (bar().dataset.state !== "on") return;
    new DataView(chunk).setUint32(0, bar().dataset.scene, true);
    stream(chunk);
    const loudest = Math.max(...new Int16Array(chunk, 4)) / 32768;
    document.querySelector("#voice-level").style.scale = 1 + Math.min(1.2, 4 * loudest);
  }
}

function follow() {
  const wanted = bar().dataset.state !== "off" && document.body.dataset.link === "up";
  if (wanted && !listening) (listening = new Listener()).open();
  if (!wanted && listening) listening = listening.close();
  const choice = bar().querySelector("#voice-choices button");
  if (choice && !focusBefore) {
    focusBefore = document.activeElement; // Or a number key would go to an agent's terminal.
    choice.focus();
  } else if (!choice && focusBefore) focusBefore = focusBefore.focus();
}

effects.turn = ({ by }) => {
  const list = document.querySelector("#voice-help") ?? document.querySelector(".folders") ?? document.scrollingElement;
  const [before, step] = [list.scrollTop, list.clientHeight * 0.8];
  list.scrollBy(0, by * step);
  const page = (top) => 1 + Math.ceil(Math.floor(top) / step - 0.01);
  const end = `This is the ${by > 0 ? "last" : "first"} page.`;
  effects.toast({ text: list.scrollTop === before ? end : `Page ${page(list.scrollTop)} of ${page(list.scrollHeight - list.clientHeight)}` });
};

// A digit chooses from the list that has the focus, or else from the main one.
addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (!listening || event.defaultPrevented || focusBefore || !/^[1-9]$/.test(key)) return;
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input, textarea, select")) return;
  const layer = document.querySelector("dialog") ?? document;
  const list = LISTS.find((each) => target.matches(each)) ?? LISTS.slice(2).join();
  layer.querySelectorAll(list)[key - 1]?.click();
});

navigator.mediaDevices?.addEventListener("devicechange", () => listening?.open());
document.addEventListener("visibilitychange", () => document.hidden || listening?.stayAwake());
new MutationObserver(follow).observe(document.body, { attributeFilter: ["data-link"] }); // It is set with every frame.
