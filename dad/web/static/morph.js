// Makes the page match a new frame while keeping focus, selection, scroll and what is being typed.

const OWNED_BY_BROWSER = new Set(["open", "aria-busy"]);
const idOf = (node) => node.getAttribute?.("id") ?? "";
const isStub = (node) => node.nodeName === "TEMPLATE";

/** Fields whose edits the server has not answered yet, with how many. Its value for them is out of date. */
export const unanswered = new WeakMap();

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (isStub(fresh) || old.hasAttribute("data-keep")) return;
  const value = old.getAttribute("value");
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !OWNED_BY_BROWSER.has(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !OWNED_BY_BROWSER.has(name)) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
  if (value !== old.getAttribute("value") && !unanswered.get(old)) showValue(old);
}

function morphChildren(parent, fresh) {
  const wanted = new Set([...fresh.children].map(idOf));
  const named = new Map();
  const nameless = [];
  for (const child of [...parent.childNodes]) {
    if (!idOf(child)) nameless.push(child);
    else if (wanted.has(idOf(child))) named.set(idOf(child), child);
    else child.remove();
  }
  const children = [...fresh.childNodes].map((child) => {
    const place = idOf(child) ? -1 : nameless.findIndex((each) => each.nodeName === child.nodeName);
    const old = place < 0 ? named.get(idOf(child)) : nameless.splice(place, 1)[0];
    if (!old) return adopt(child);
    morph(old, child);
    return old;
  });
  nameless.forEach((each) => each.remove());
  // Text gives way to elements, since an element that is moved loses its focus, and a terminal its socket.
  let next = parent.firstChild;
  for (const child of children) {
    while (child.parentNode === parent && child.nodeType === Node.ELEMENT_NODE && next.nodeType === Node.TEXT_NODE) {
      next = next.nextSibling;
      next.previousSibling.remove();
    }
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/** Prepares an element that is new to the page. */
export function adopt(node) {
  node.querySelectorAll?.("textarea[value], select[value]").forEach(showValue);
  if (node.matches?.("textarea[value], select[value]")) showValue(node);
  return node;
}

function showValue(field) {
  const value = field.getAttribute("value") ?? "";
  if (field.value !== value) field.value = value;
}
