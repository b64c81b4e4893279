// The report's timeline, as the server draws it, with the player's place on it.

import { read, request } from "../kit/api.js";
import { fill, h, words } from "../kit/dom.js";
import { onlyTheLatest } from "../kit/latest.js";
import { SERVER_IS_SLOW, load } from "../kit/states.js";

// The page's only markup from a string. It is made of numbers alone.
const RULES = { createHTML: (markup) => markup };
const policy = globalThis.trustedTypes?.createPolicy("timeline", RULES) ?? RULES;

export function timeline({ duration_s }, player, signal) {
  const title = h("h2"), question = words("small"), place = h("div.body"), playhead = h("div.playhead");
  const header = h("header", {}, title, question), nextSignal = onlyTheLatest(signal);
  const element = h("section.panel.looked", { hidden: true, "aria-label": "Timeline" }, header, place);
  let hasResult = false;

  function draw(heading, subject) {
    const until = nextSignal();
    title.textContent = heading;
    element.hidden = false;
    return load(place, until, "Drawing", SERVER_IS_SLOW, async () => {
      const markup = await (await request("api/timeline", { json: await subject(until), signal: until })).text();
      const drawing = h("div.drawing");
      drawing.innerHTML = policy.createHTML(markup);
      const svg = drawing.querySelector("svg");
      playhead.style.setProperty("--drawn", `${svg.getAttribute("height")}px`);
      svg.onclick = ({ clientX }) => {
        const { left, width } = svg.getBoundingClientRect();
        player.seek(((clientX - left) / width) * duration_s);
      };
      drawing.append(playhead);
      return drawing;
    });
  }

  function show(result) {
    hasResult = true;
    fill(question, result.question);
    return draw("Where it looked", () => result);
  }

  /** Until there is an answer. Adding a video that has its scenes only reads them. */
  function showScenes({ video_id, indexed }) {
    if (hasResult || !indexed.includes("pictures")) return;
    draw("Scenes", (until) => read("api/add", { json: { video: video_id, use: "pictures" }, signal: until }));
  }

  const reveal = (result) => show(result).then(() => element.scrollIntoView({ block: "nearest" }));
  player.follow((time_s) => (playhead.style.translate = `${(100 * time_s) / duration_s}cqw`), signal);
  return { element, show, showScenes, reveal };
}
