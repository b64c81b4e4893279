// The library: where videos are added, listed and removed.

import { read } from "../kit/api.js";
import { on } from "../kit/changes.js";
import { button, fill, h } from "../kit/dom.js";
import { counted } from "../kit/format.js";
import { keepWithPlace, kept, setTitle } from "../kit/place.js";
import { SERVER_IS_SLOW, empty, load } from "../kit/states.js";
import { forgetTurnsBut } from "../kit/turns.js";
import { adder } from "./adding.js";
import { card, isIndexed } from "./card.js";
import { jobList } from "./job-list.js";
import { addDemo, index, jobOf } from "./jobs.js";

export function showLibrary(main, _, signal) {
  const place = h("section"), meanwhile = [];
  setTitle("Library");
  fill(main, h("div.library", {}, adder(), jobList(signal), place));
  on("video", (video) => meanwhile.push(video), signal); // the list may be older than these
  return load(place, signal, "Opening the library", SERVER_IS_SLOW, async () => {
    meanwhile.length = 0;
    const { videos } = await read("api/videos", { signal });
    forgetTurnsBut([...videos, ...meanwhile]);
    return shelf(videos, meanwhile, signal);
  });
}

function shelf(videos, newer, signal) {
  const cards = new Map(videos.map((video) => [video.video_id, card(video, signal)]));
  const grid = h("ul.cards", {}, [...cards.values()]), count = h("small", { role: "status" }), nothing = h("div");
  const filter = h("input", {
    type: "search",
    value: kept("filter") ?? "",
    placeholder: "Filter by name",
    "aria-label": "Filter by name",
    oninput: refresh,
    onchange: () => keepWithPlace("filter", filter.value),
  });
  const unindexed = () =>
    cards.values().filter(({ hidden, video }) => !hidden && !isIndexed(video)).map(({ video }) => video).toArray();
  const indexAll = button(".quiet", "", () => unindexed().forEach((video) => jobOf(video.video_id) || index(video)));
  const heading = h("header.heading", {}, h("h1", {}, "Library"), count, indexAll, filter);

  function refresh() {
    const wanted = filter.value.trim().toLowerCase();
    for (const one of cards.values()) one.hidden = !one.video.name.toLowerCase().includes(wanted);
    const shown = cards.values().filter((one) => !one.hidden).toArray().length;
    count.textContent = `${shown < cards.size ? `${shown} of ` : ""}${counted(cards.size, "video")}`;
    const left = unindexed().length;
    fill(indexAll, `Index all ${left} that are not ready`).hidden = left < 2;
    heading.hidden = !cards.size;
    fill(nothing, !shown && (cards.size ? noSuchName() : noVideos()));
  }

  function put(video) {
    if (cards.has(video.video_id)) cards.get(video.video_id).update(video);
    else cards.set(video.video_id, grid.insertBefore(card(video, signal), grid.firstChild));
    refresh();
  }

  on("video", put, signal);
  on("job", (job) => cards.get(job.video_id)?.update(), signal);
  on("removed", (video_id) => {
    cards.get(video_id)?.remove();
    cards.delete(video_id);
    refresh();
  }, signal);
  newer.forEach(put);
  refresh();
  return [heading, grid, nothing];
}

const noSuchName = () =>
  empty("search", "No video has that name", h("p", {}, "To look inside the videos, use the search at the top."));

const noVideos = () =>
  empty(
    "film",
    "No videos yet",
    h("p", {}, "Add one above. Then ask it a question, and get the answer with the moments that it rests on."),
    button("", "Add a demo video", addDemo),
  );
