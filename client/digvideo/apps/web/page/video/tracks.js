// The chapters and the transcript. Neither is asked for before the video is indexed, which would index it.

import { follow } from "../kit/api.js";
import { fill, h, words } from "../kit/dom.js";
import { onlyTheLatest } from "../kit/latest.js";
import { SERVER_IS_SLOW, load } from "../kit/states.js";
import { isIndexed } from "../library/card.js";
import { spanList } from "./spans.js";

/** Its `show` takes the video, and again whenever that has new tracks. */
export function tracks(player, signal) {
  const chapters = h("div.body"), transcript = h("div.body"), nextSignal = onlyTheLatest(signal);

  function show(video) {
    const until = nextSignal();
    const get = (route, init) => follow(`api/videos/${video.video_id}/${route}`, init);
    for (const place of [chapters, transcript]) fill(place, note("Shown once the video is indexed."));
    if (video.indexed.includes("speech")) {
      load(transcript, until, "Loading", SERVER_IS_SLOW, async (init) => {
        const { lines } = await get("transcript", init);
        return lines.length ? spanList(lines, line, player, until) : note("Nothing is said in this video.");
      });
    }
    if (isIndexed(video)) {
      load(chapters, until, "Finding chapters", "They are made once, and then kept.", async (init) =>
        spanList((await get("chapters", init)).chapters, chapter, player, until),
      );
    }
  }

  return { show, element: h("div.tracks", {}, panel("Chapters", chapters), panel("Transcript", transcript)) };
}

const note = (text) => h("p.note", {}, text);

const line = ({ text }) => words("span", text);

const chapter = ({ title, summary }) =>
  h("span", { title: summary }, words("b", title), !summary.startsWith(title) && words("small", summary));

const panel = (title, body) =>
  h(`section.panel.${title.toLowerCase()}`, { "aria-label": title }, h("header", {}, h("h2", {}, title)), body);
