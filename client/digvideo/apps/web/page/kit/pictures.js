// Frames of videos. One is fetched only while it is near the screen.

import { readBlob } from "./api.js";
import { on } from "./changes.js";
import { h } from "./dom.js";
import { limited } from "./limited.js";

const PIXELS = 480 * 270, MOST_KEPT = 500;
const inTurn = limited(2), fetched = new Map(), wanted = new WeakMap();
const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      wanted.get(target).leaving?.abort();
      if (isIntersecting) show(target, wanted.get(target));
    }
  },
  { rootMargin: "200px" },
);

/** `signal` is that of the view that holds it. */
export function picture(video_id, time_s, signal, ...overlay) {
  const element = h("span.picture", {}, ...overlay);
  wanted.set(element, { path: `api/videos/${video_id}/frame?time_s=${time_s}&max_pixels=${PIXELS}` });
  observer.observe(element);
  signal.addEventListener("abort", () => {
    observer.unobserve(element);
    wanted.get(element).leaving?.abort();
  });
  return element;
}

async function show(element, want) {
  const { signal } = (want.leaving = new AbortController());
  try {
    const blob = fetched.get(want.path) ?? (await inTurn(signal, () => readBlob(want.path, { signal })));
    fetched.set(want.path, blob);
    if (fetched.size > MOST_KEPT) fetched.delete(fetched.keys().next().value);
    signal.throwIfAborted();
    const src = URL.createObjectURL(blob);
    element.prepend(h("img", { src, alt: "", onload: () => URL.revokeObjectURL(src) }));
    element.classList.remove("missing");
    observer.unobserve(element);
  } catch (error) {
    if (signal.aborted) return;
    element.classList.add("missing");
    element.title = error.message;
  }
}

on("removed", () => fetched.clear());
