// The player. The page's address follows it, so that a reload and a copied address both keep the moment.

import { request } from "../kit/api.js";
import { button, fill, h } from "../kit/dom.js";
import { toVideo } from "../kit/place.js";
import { failure } from "../kit/states.js";
import { attach } from "../playback.js";

export class Player {
  #media = h("video", { controls: true, playsInline: true, "aria-label": "Player" });
  #problem = h("div.problem");
  #video;
  #detach;
  element = h("div.player", {}, this.#media, this.#problem);

  constructor(video, start_s, signal) {
    this.#video = video;
    this.#media.style.aspectRatio = `${video.width} / ${video.height}`;
    this.#media.addEventListener("playbackerror", ({ detail }) => {
      const time_s = this.time_s;
      fill(this.#problem, failure({ message: detail }, button("", "Try again", () => this.#attach(time_s))));
    });
    this.#attach(start_s || 0);
    this.#keepInAddress(signal);
    signal.addEventListener("abort", () => this.#detach());
  }

  get time_s() {
    return this.#media.currentTime;
  }

  /** A millisecond on, since a player rounds down to the frame before. */
  seek(time_s) {
    this.#media.currentTime = Math.min(Math.max(time_s && time_s + 0.001, 0), this.#video.duration_s);
  }

  pause() {
    this.#media.pause();
  }

  /** `hear` gets the time, and whether the player jumped there: now, and whenever it moves. */
  follow(hear, signal) {
    this.#media.addEventListener("timeupdate", () => hear(this.time_s, false), { signal });
    this.#media.addEventListener("seeking", () => hear(this.time_s, true), { signal });
    requestAnimationFrame(() => signal.aborted || hear(this.time_s, true)); // once the caller is on the page
  }

  #attach(time_s) {
    this.#detach?.();
    fill(this.#problem);
    this.#detach = attach(this.#media, this.#video, request);
    this.#media.currentTime = Math.min(Math.max(time_s, 0), this.#video.duration_s);
  }

  #keepInAddress(signal) {
    let written = location.hash, written_s = this.time_s;
    const write = () => {
      if (location.hash !== written) return; // the user is on the way elsewhere
      written = toVideo(this.#video.video_id, (written_s = this.time_s));
      history.replaceState(history.state, "", written);
    };
    for (const name of ["seeking", "pause"]) this.#media.addEventListener(name, write, { signal });
    this.follow((time_s) => Math.abs(time_s - written_s) >= 1 && write(), signal); // browsers limit how often
  }
}
