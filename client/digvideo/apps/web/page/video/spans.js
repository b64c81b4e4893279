// A list of spans that seek the player and follow it. It is one stop for Tab, and the arrow keys move within it.

import { h } from "../kit/dom.js";
import { clock } from "../kit/format.js";

const GROUP = 50; // rows that the browser lays out together, and only when they are near the screen
const STEPS = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };

export function spanList(spans, describe, player, signal) {
  const rows = spans.map((span) =>
    h("button.span", { tabIndex: -1 }, h("time", {}, clock(span.start_s)), describe(span)),
  );
  const list = h("div.spans");
  for (let first = 0; first < rows.length; first += GROUP) list.append(h("div", {}, rows.slice(first, first + GROUP)));
  let current, stop = rows[0];

  function stopAt(row) {
    stop.tabIndex = -1;
    (stop = row).tabIndex = 0;
  }

  function isInSight(row) {
    const own = row.getBoundingClientRect(), frame = list.getBoundingClientRect();
    return own.bottom > frame.top && own.top < frame.bottom;
  }

  // scrollIntoView would move the whole page too.
  function scrollTo(row) {
    row.parentNode.style.contentVisibility = "visible"; // or its guessed height could stop the scroll short
    const own = row.getBoundingClientRect(), frame = list.getBoundingClientRect();
    const margin = frame.height / 4;
    if (own.top < frame.top || own.bottom > frame.bottom - margin) list.scrollTop += own.top - frame.top - margin;
  }

  stopAt(stop);
  list.onclick = ({ target }) => {
    const place = rows.indexOf(target.closest(".span"));
    if (place >= 0 && getSelection().isCollapsed) player.seek(spans[place].start_s);
  };
  list.addEventListener("focusin", ({ target }) => target.matches(".span") && stopAt(target));
  list.onkeydown = (event) => {
    if (!(event.key in STEPS)) return;
    event.preventDefault();
    rows[Math.min(Math.max(rows.indexOf(stop) + STEPS[event.key], 0), rows.length - 1)].focus();
  };
  player.follow((time_s, jumped) => {
    const row = rows[Math.max(spans.findLastIndex((span) => span.start_s <= time_s), 0)];
    if (row === current && !jumped) return;
    // One who has scrolled away is reading, and is left there until the next jump.
    if (jumped || !current || isInSight(current)) scrollTo(row);
    current?.removeAttribute("aria-current");
    (current = row).ariaCurrent = "true";
    if (!list.contains(document.activeElement)) stopAt(row);
  }, signal);
  return list;
}
