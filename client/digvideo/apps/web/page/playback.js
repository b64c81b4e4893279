// Plays any video that the server reads, from pieces that it makes on demand.
// A piece carries the server's own times, so the element's clock is that of the citations.

const AHEAD_S = 10;
const BEHIND_S = 30;
const LAST_FRAME_S = 0.05; // a seek to the very end needs a frame to show
const Source = window.MediaSource ?? window.ManagedMediaSource;

/** Plays `video` in `element`, fetching through `request`. Returns a function that detaches. */
export function attach(element, video, request) {
  const attached = new AbortController();
  const fail = (detail) => element.dispatchEvent(new CustomEvent("playbackerror", { detail }));
  if (!Source) {
    queueMicrotask(() => fail("This browser cannot play streamed video."));
    return () => {};
  }
  const source = new Source();
  const address = URL.createObjectURL(source);
  const player = new Player(element, source, video, request, fail);
  const on = (target, type, listener, once = false) =>
    target.addEventListener(type, listener, { signal: attached.signal, once });

  // Until the first piece is in, the element only notes `currentTime`, so that is read as late as can be.
  on(source, "sourceopen", () => player.open(), true);
  on(element, "seeking", () => player.follow());
  on(element, "play", () => player.follow());
  on(element, "error", () => fail(`This browser cannot play the video. ${element.error.message}`));
  element.disableRemotePlayback = true; // or ManagedMediaSource does not open
  element.src = address;

  return () => {
    attached.abort();
    player.stop();
    URL.revokeObjectURL(address);
    if (element.src === address) {
      element.removeAttribute("src");
      element.load();
    }
  };
}

/** Keeps one unbroken stretch buffered around the element's time. */
class Player {
  #element;
  #source;
  #video;
  #request;
  #fail;
  #buffer;
  #feeding; // its AbortController, unless it has failed
  #fed = Promise.resolve();

  constructor(element, source, video, request, fail) {
    this.#element = element;
    this.#source = source;
    this.#video = video;
    this.#request = request;
    this.#fail = fail;
  }

  open() {
    this.#source.duration = this.#video.duration_s;
    this.follow();
  }

  /** Starts again from the element's time, unless that is buffered or on its way. */
  follow() {
    const time_s = this.#startTime();
    if (this.#source.readyState === "closed") return;
    if (this.#feeding && (this.#feeding.from_s === time_s && !this.#feeding.hasDropped || this.#holds(time_s))) return;
    this.stop();
    const feeding = (this.#feeding = Object.assign(new AbortController(), { from_s: time_s }));
    this.#fed = this.#fed
      .then(() => this.#feed(feeding))
      .catch((error) => {
        if (feeding.signal.aborted) return;
        this.#feeding = undefined; // the next seek or play tries again
        if (!this.#element.error) this.#fail(error.message);
      });
  }

  stop() {
    this.#feeding?.abort();
  }

  #startTime() {
    return Math.max(Math.min(this.#element.currentTime, this.#video.duration_s - LAST_FRAME_S), 0);
  }

  #holds(time_s) {
    const { buffered } = this.#element;
    for (let range = 0; range < buffered.length; range++) {
      if (buffered.start(range) <= time_s && time_s < buffered.end(range)) return true;
    }
    return false;
  }

  async #feed(feeding) {
    const { signal, from_s } = feeding;
    signal.throwIfAborted();
    await this.#drop(Infinity);
    let query = `start_s=${from_s}`;
    while (query) {
      const response = await this.#request(`/api/videos/${this.#video.video_id}/pieces?${query}`, { signal });
      const piece = await response.arrayBuffer();
      signal.throwIfAborted();
      this.#buffer ??= this.#source.addSourceBuffer(response.headers.get("content-type"));
      await this.#update(() => this.#buffer.appendBuffer(piece));
      const old_s = this.#element.currentTime - BEHIND_S;
      if (old_s > from_s) {
        feeding.hasDropped = true;
        await this.#drop(old_s);
      }
      query = response.headers.get("digvideo-next");
      const next_s = query && Number(new URLSearchParams(query).get("start_s"));
      while (query && next_s > this.#element.currentTime + AHEAD_S) await next(this.#element, "timeupdate", signal);
    }
    signal.throwIfAborted();
    this.#source.endOfStream();
  }

  async #drop(until_s) {
    if (this.#buffer) await this.#update(() => this.#buffer.remove(0, until_s));
  }

  #update(start) {
    start();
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
