// Plays any video that the server reads, from pieces that it makes on demand.
// A piece carries the server's own times, so the element's clock is that of the citations.

const AHEAD_S = 10;
const BEHIND_S = 30;
const LAST_FRAME_S = 0.01; // a seek to the very end needs a frame to show
const Source = window.MediaSource ?? window.ManagedMediaSource;

/** Plays `video` in `element`, fetching through `request`. Returns a function that detaches. */
export function attach(element, video, request) {
  const fail = (detail) => element.dispatchEvent(new CustomEvent("playbackerror", { detail }));
  if (!Source) {
    queueMicrotask(() => fail("this browser cannot play streamed video; download a clip instead"));
    return () => {};
  }
  const source = new Source();
  const address = URL.createObjectURL(source);
  const feeder = new Feeder({ element, source, video, request, fail });
  const attached = new AbortController();
  const { signal } = attached;

  source.addEventListener("sourceopen", () => feeder.open(), { signal, once: true });
  element.addEventListener("seeking", () => feeder.follow(), { signal });
  element.addEventListener("play", () => feeder.resume(), { signal });
  element.addEventListener("error", () => fail(`this browser cannot play it: ${element.error.message}`), { signal });
  element.disableRemotePlayback = true; // or ManagedMediaSource does not open
  element.src = address;

  return () => {
    attached.abort();
    feeder.stop();
    URL.revokeObjectURL(address);
    if (element.src === address) {
      element.removeAttribute("src");
      element.load();
    }
  };
}

/** Keeps one unbroken stretch buffered around the element's time. */
class Feeder {
  #buffer;
  #stretch; // where it starts and ends so far, and what stops it; nothing after a failure
  #idle = Promise.resolve(); // the buffer takes one change at a time

  constructor(parts) {
    Object.assign(this, parts);
  }

  open() {
    this.source.duration = this.video.duration_s;
    this.resume();
  }

  resume() {
    if (!this.#stretch) this.follow();
  }

  /** Starts a new stretch, unless the element's time is in this one. */
  follow() {
    const time_s = Math.max(Math.min(this.element.currentTime, this.video.duration_s - LAST_FRAME_S), 0);
    const isCovered = this.#stretch?.start_s <= time_s && time_s <= this.#stretch.end_s;
    if (isCovered || this.source.readyState === "closed") return;
    this.stop();
    const stretch = (this.#stretch = { start_s: time_s, end_s: time_s, stopper: new AbortController() });
    this.#idle = this.#idle
      .then(() => this.#feed(stretch, stretch.stopper.signal))
      .catch((error) => {
        if (stretch.stopper.signal.aborted) return;
        this.#stretch = undefined;
        if (!this.element.error) this.fail(error.message);
      });
  }

  stop() {
    this.#stretch?.stopper.abort();
  }

  async #feed(stretch, signal) {
    const { element, source, video } = this;
    let query = `start_s=${stretch.start_s}`;
    let isReplacing = Boolean(this.#buffer);
    if (isReplacing) await this.#change((buffer) => buffer.remove(0, Infinity));
    while (query) {
      while (stretch.end_s > element.currentTime + AHEAD_S) await next(element, "timeupdate", signal);
      const response = await this.request(`api/videos/${video.video_id}/pieces?${query}`, { signal });
      const piece = await response.arrayBuffer();
      signal.throwIfAborted();
      this.#buffer ??= source.addSourceBuffer(response.headers.get("content-type"));
      await this.#change((buffer) => buffer.appendBuffer(piece));
      signal.throwIfAborted();
      // A seek may have taken a frame of the old stretch that was merely near, even if it has not yet ended.
      if (isReplacing) element.currentTime = element.seeking ? element.currentTime : stretch.start_s;
      isReplacing = false;
      query = response.headers.get("digvideo-next");
      stretch.end_s = query ? Number(new URLSearchParams(query).get("start_s")) : video.duration_s;
      await this.#forget(stretch, element.currentTime - BEHIND_S);
    }
    signal.throwIfAborted();
    source.endOfStream();
  }

  async #forget(stretch, until_s) {
    if (until_s <= stretch.start_s) return;
    stretch.start_s = until_s + BEHIND_S / 2; // a browser removes on, up to the next keyframe
    await this.#change((buffer) => buffer.remove(0, until_s));
  }

  #change(start) {
    start(this.#buffer);
    return next(this.#buffer, "updateend");
  }
}

function next(target, type, signal) {
  signal?.throwIfAborted();
  const { promise, resolve, reject } = Promise.withResolvers();
  const stop = () => reject(signal.reason);
  target.addEventListener(type, resolve, { once: true, signal });
  signal?.addEventListener("abort", stop);
  return promise.finally(() => signal?.removeEventListener("abort", stop));
}
