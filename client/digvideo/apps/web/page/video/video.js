// One video: its player, and all that can seek it.

import { read } from "../kit/api.js";
import { announce, on } from "../kit/changes.js";
import { button, fill, h, words } from "../kit/dom.js";
import { clock, size } from "../kit/format.js";
import { icon } from "../kit/icons.js";
import { setTitle } from "../kit/place.js";
import { SERVER_IS_SLOW, empty, load } from "../kit/states.js";
import { turnsOf } from "../kit/turns.js";
import { isIndexed } from "../library/card.js";
import { jobList } from "../library/job-list.js";
import { index, jobOf } from "../library/jobs.js";
import { forget } from "../library/removal.js";
import { actions } from "./actions.js";
import { conversation } from "./conversation.js";
import { Player } from "./player.js";
import { timeline } from "./timeline.js";
import { tracks } from "./tracks.js";

/** The video that is shown, if one is. */
export let openVideo = null;

export function showVideo(main, { id, query }, signal) {
  setTitle("Video");
  return load(main, signal, "Opening the video", SERVER_IS_SLOW, async () => {
    try {
      if (!/^\w+$/.test(id ?? "")) return gone();
      const [video, turns] = await Promise.all([read(`api/videos/${id}`, { signal }), turnsOf(id)]);
      signal.throwIfAborted();
      return view(video, turns, Number(query.get("t")), signal);
    } catch (error) {
      if (error.code !== "video_not_found") throw error;
      await forget(id);
      return gone();
    }
  });
}

const gone = () =>
  empty(
    "film",
    "This video is not in the library",
    h("p", {}, "It has been removed, or the link is incomplete. Add the same file again, and its links work again."),
    h("a", { href: "#/" }, "Open the library"),
  );

function view(video, turns, start_s, signal) {
  const { video_id } = video, player = new Player(video, start_s, signal), offer = h("div");
  const drawn = timeline(video, player, signal), listed = tracks(player, signal);

  function showOffer() {
    const text = h("p", {}, "Index this video to get its transcript and chapters, and to find it by search.");
    const wanted = !isIndexed(video) && !jobOf(video_id);
    fill(offer, wanted && h("div.offer.panel", {}, text, button(".primary", "Index", () => index(video))));
  }

  function showTracks(latest) {
    video = latest;
    listed.show(video);
    drawn.showScenes(video);
    showOffer();
  }

  async function onanswer(result) {
    drawn.show(result);
    if (isIndexed(video)) return;
    const latest = await read(`api/videos/${video_id}`, { signal }); // a question makes the tracks that it needs
    if (latest.indexed.length > video.indexed.length) announce("video", latest);
  }

  on("video", (latest) => latest.video_id === video_id && showTracks(latest), signal);
  on("job", showOffer, signal);
  on("removed", (removed) => removed === video_id && location.replace("#/"), signal);
  openVideo = video;
  signal.addEventListener("abort", () => (openVideo = null));
  setTitle(video.name);
  const last = turns.findLast((turn) => turn.result);
  if (last) drawn.show(last.result);
  showTracks(video);

  const facts = `${clock(video.duration_s)} · ${video.width}×${video.height} · ${size(video.size_bytes)}`;
  const back = h("a", { href: "#/", title: "Back to the library" }, icon("back"));
  const name = h("div", {}, words("h1", video.name), h("small", {}, facts));
  const title = h("header.title", {}, back, name, actions(video, player));
  const adding = jobList(signal, (job) => (job.video_id ?? job.about) === video_id);
  return h(
    "div.watch",
    {},
    h("div.stage", {}, player.element, title, offer, adding, drawn.element),
    conversation(video, turns, player, { onanswer, onexplain: drawn.reveal }, signal),
    listed.element,
  );
}
