// One video in the library.

import { button, fill, h, words } from "../kit/dom.js";
import { clock, size } from "../kit/format.js";
import { icon } from "../kit/icons.js";
import { picture } from "../kit/pictures.js";
import { toVideo } from "../kit/place.js";
import { index, jobOf } from "./jobs.js";
import { confirmRemoval } from "./removal.js";

export const isIndexed = (video) => ["pictures", "speech", "text"].every((kind) => video.indexed.includes(kind));

/** Its `update` shows the state anew, of its `video` or of a later reply about that. */
export function card(video, signal) {
  const state = h("span.state"), length = h("time", {}, clock(video.duration_s));
  const remove = button(".quiet.square", icon("remove"), () => confirmRemoval(video));
  remove.ariaLabel = `Remove ${video.name}`;
  const link = h(
    "a",
    { href: toVideo(video.video_id), title: video.name },
    picture(video.video_id, video.duration_s / 3, signal, length), // past the titles
    words("b", video.name),
  );
  const element = h("li.card", {}, link, h("footer", {}, state, remove));
  element.update = (latest = element.video) => fill(state, stateOf((element.video = latest)));
  element.update(video);
  return element;
}

function stateOf(video) {
  const job = jobOf(video.video_id), damage = video.unreadable.length > 0 && h("span.chip.bad", {}, "Damaged");
  if (job) return h(job.problem ? "span.chip.bad" : "span.chip.busy", {}, job.problem ? "Failed" : job.doing);
  if (isIndexed(video)) return [h("span.chip", {}, "Ready"), damage || h("small", {}, size(video.size_bytes))];
  const state = h("span.chip.idle", {}, video.indexed.length ? "Partly indexed" : "Not indexed");
  return [state, button(".quiet", "Index", () => index(video))];
}
