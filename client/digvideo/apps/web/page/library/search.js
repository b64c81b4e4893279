// Moments from every video and, for one who asks, an answer from the best of them.

import { follow } from "../kit/api.js";
import { on } from "../kit/changes.js";
import { button, fill, h, words } from "../kit/dom.js";
import { KINDS, clock, counted, kindOf, middleOf, wordsOf } from "../kit/format.js";
import { icon } from "../kit/icons.js";
import { picture } from "../kit/pictures.js";
import { setTitle, toSearch, toVideo } from "../kit/place.js";
import { SERVER_IS_SLOW, empty, load } from "../kit/states.js";

const LIMIT = 20, LAST_ANSWER = "digvideo-answer";
const USES = [["", "Everything"], ["pictures", KINDS.frame], ["speech", KINDS.speech], ["text", KINDS.text]];

export function showSearch(main, { query: given }, signal) {
  const query = given.get("q") ?? "", use = given.get("use") || null, place = h("div.results");
  const json = { query, use, limit: LIMIT };
  const tabs = USES.map(([value, label]) =>
    h("a", { href: toSearch(query, value), ariaCurrent: value === (use ?? "") ? "page" : null }, label),
  );
  setTitle(query);
  const heading = h("header.heading", {}, words("h1", query), h("nav.tabs", { "aria-label": "Kind" }, tabs));
  fill(main, h("div.search", {}, heading, place));
  return load(place, signal, "Searching", SERVER_IS_SLOW, async (init) => {
    const { hits, unindexed } = await follow("api/search", { json, ...init });
    const advice = h("p", {}, "Try other words: describe what is seen, or quote what is said or written.");
    return [
      unindexed > 0 && notIndexed(unindexed),
      hits.length > 0 && answerer(json, hits, signal),
      hits.length ? hitList(hits, query, signal) : empty("search", "Nothing found", advice),
    ];
  });
}

const notIndexed = (count) =>
  h(
    "p.note",
    {},
    `${counted(count, "video")} could not be searched in full. `,
    h("a", { href: "#/" }, `Index ${count === 1 ? "it" : "them"} in the library.`),
  );

/** It is never asked for by the address, since a link on any site could then spend the server's time. */
function answerer(json, hits, signal) {
  const place = h("section.answerer.panel", { "aria-live": "polite" });
  const asked = JSON.stringify([json, hits.map((hit) => [hit.video_id, hit.start_s])]);
  const shown = ({ answer, found, citations }) => [
    words(found ? "p.answer" : "p.answer.declined", answer),
    citations.length > 0 && hitList(citations, json.query, signal),
  ];
  const last = JSON.parse(sessionStorage.getItem(LAST_ANSWER));
  if (last?.asked === asked) return fill(place, shown(last));
  const ask = () =>
    load(place, signal, "Reading the best moments", "On a CPU this can take a minute.", async (init) => {
      const { answer, found, citations } = await follow("api/search", { json: { ...json, answer: true }, ...init });
      sessionStorage.setItem(LAST_ANSWER, JSON.stringify({ asked, answer, found, citations }));
      return shown({ answer, found, citations });
    });
  const offer = h("p", {}, "Is it a question? Get an answer from the best of these moments.");
  return fill(place, h("div.offer", {}, icon("chat"), offer, button(".primary", "Answer", ask)));
}

function hitList(hits, query, signal) {
  const row = (hit) =>
    h(
      "a.hit",
      { href: toVideo(hit.video_id, hit.start_s) },
      picture(hit.video_id, middleOf(hit), signal, h("time", {}, clock(hit.start_s))),
      h("span", {}, words("b", hit.name), h("span.kind", {}, kindOf(hit)), hit.text && quote(wordsOf(hit), query)),
    );
  return h("ol.hits", {}, hits.map((hit) => h("li", {}, row(hit))));
}

/** With the query's longer words marked. */
function quote(text, query) {
  const wanted = query.match(/[\p{L}\p{M}\p{N}]{4,}/gu);
  const pieces = wanted ? text.split(new RegExp(`(${wanted.join("|")})`, "iu")) : [text];
  return words("q", pieces.map((piece, place) => (place % 2 ? h("mark", {}, piece) : piece)));
}

on("removed", () => sessionStorage.removeItem(LAST_ANSWER));
