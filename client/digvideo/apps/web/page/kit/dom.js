// Builds elements. A string is only ever appended as text.

/** `h("a.chip", { href, onclick, "aria-label": name }, "text", child)`. A child that is false or absent is left out. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
  return element;
}

/** Somebody's own words, which may run from right to left. */
export const words = (selector, ...text) => h(selector, { dir: "auto" }, ...text);

export const button = (selector, label, onclick) => h(`button${selector}`, { type: "button", onclick }, label);

export const submitting = (act) => (event) => {
  event.preventDefault();
  act(event.target);
};

export function pickFiles(take, properties) {
  h("input", { type: "file", ...properties, onchange: (event) => take([...event.target.files]) }).click();
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000); // a browser may ask where to save before it reads
}
