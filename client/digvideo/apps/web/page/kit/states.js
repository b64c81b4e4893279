// What is shown in place of content: nothing yet, work in progress, or a failure.

import STAGES from "../stages.js";
import { button, fill, h } from "./dom.js";
import { icon } from "./icons.js";

const ADVICE = {
  store_full: "Remove a video to make room.",
  unreadable_video: "Check that the file is a whole video.",
};

export const empty = (drawing, title, ...rest) => h("div.empty", {}, icon(drawing), h("h2", {}, title), ...rest);

export function failure(error, ...actions) {
  const sentence = error.message.replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));
  const text = `${sentence.replace(/\.?$/, ".")} ${ADVICE[error.code] ?? ""}`.trim();
  return h("div.failure", { role: "alert" }, icon("alert"), h("p", {}, text), ...actions);
}

/** Its `showStage` gives each stage a bar. `ifSlow` is said once the work has taken a while. */
export function working(label, ifSlow) {
  const bars = new Map(), list = h("div.stages"), heading = h("p.spinning", { role: "status" }, label);
  const element = h("div.working", {}, heading, list, ifSlow && h("p.if-slow", {}, ifSlow));
  const showStage = ({ stage, done, total }) => {
    if (!bars.has(stage)) {
      const name = STAGES[stage] ?? stage;
      bars.set(stage, [h("progress", { "aria-label": name }), h("span")]);
      list.append(h("span", {}, name), ...bars.get(stage));
    }
    const [bar, share] = bars.get(stage);
    if (done && total) bar.value = done / total;
    else bar.removeAttribute("value");
    share.textContent = done && total ? `${Math.floor((100 * done) / total)}%` : "";
  };
  return Object.assign(element, { showStage });
}

/** Fills `place` with what `work` gives; until then with its progress, and on a failure with a way to try again. */
export async function load(place, signal, label, ifSlow, work) {
  const progress = working(label, ifSlow);
  fill(place, progress);
  try {
    const content = await work({ signal, onprogress: progress.showStage });
    if (!signal.aborted) fill(place, content);
  } catch (error) {
    const again = button("", "Try again", () => load(place, signal, label, ifSlow, work));
    if (!signal.aborted) fill(place, failure(error, again));
  }
}

export const SERVER_IS_SLOW = "The server is busy. This goes on by itself as soon as it has time.";
