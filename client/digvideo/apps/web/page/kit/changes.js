// How one part of the page hears of another's work: "job", "video" (stored or indexed), "removed" and "key".

const changes = new EventTarget();

export const announce = (kind, detail) => changes.dispatchEvent(new CustomEvent(kind, { detail }));

export const on = (kind, hear, signal) => changes.addEventListener(kind, (event) => hear(event.detail), { signal });
