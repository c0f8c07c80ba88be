// <dad-time at=SECONDS as=age|relative|clock> keeps itself current, in the reader's own time zone.

const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
const relative = new Intl.RelativeTimeFormat("en");
const clock = new Intl.DateTimeFormat([], { timeStyle: "medium", hourCycle: "h23" });

class Time extends HTMLElement {
  static observedAttributes = ["at"];
  #text = this.attachShadow({ mode: "open" }).appendChild(new Text());

  attributeChangedCallback() {
    const at = Number(this.getAttribute("at"));
    const ahead = at - Date.now() / 1000;
    const [unit, size] = UNITS.find(([, size]) => Math.abs(ahead) >= size) ?? UNITS.at(-1);
    const text = {
      age: () => Math.max(0, Math.floor(-ahead / size)) + unit[0],
      relative: () => relative.format(Math.round(ahead / size), unit),
      clock: () => clock.format(at * 1000),
    }[this.getAttribute("as")]();
    if (this.#text.data !== text) this.#text.data = text;
  }
}

customElements.define("dad-time", Time);
setInterval(() => document.querySelectorAll("dad-time").forEach((time) => time.attributeChangedCallback()), 1000);
