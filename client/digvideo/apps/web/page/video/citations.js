// What an answer rests on. Each piece seeks the player.

import { button, h, words } from "../kit/dom.js";
import { clock, kindOf, wordsOf } from "../kit/format.js";
import { picture } from "../kit/pictures.js";

export function citations(cited, player, signal) {
  const time = (one) => h("time", {}, clock(one.start_s));

  function quote(one) {
    const content = [time(one), h("span.kind", {}, kindOf(one)), words("q", wordsOf(one))];
    return button(".citation.quote", content, () => player.seek(one.start_s));
  }

  function frame(one) {
    const element = button(".citation", picture(one.video_id, one.start_s, signal, time(one)), () => {
      player.pause(); // or the frame would be gone at once
      player.seek(one.start_s);
    });
    return Object.assign(element, { ariaLabel: `The frame at ${clock(one.start_s)}` });
  }

  const pieces = cited.map((one) => (one.kind === "frame" ? frame(one) : quote(one)));
  return pieces.length > 0 && h("div.citations", {}, pieces);
}
