// What can be taken away from a video, or done to it: a link, a clip, subtitles, its removal.

import { readBlob } from "../kit/api.js";
import { dialog, field } from "../kit/dialog.js";
import { button, h, pickFiles, save } from "../kit/dom.js";
import { CLOCK_PATTERN, clock, secondsOf, stemOf } from "../kit/format.js";
import { icon } from "../kit/icons.js";
import { toVideo } from "../kit/place.js";
import { SUBTITLES, index } from "../library/jobs.js";
import { confirmRemoval } from "../library/removal.js";

const CLIP_S = 30;
const FORMATS = { srt: "SubRip (.srt)", vtt: "WebVTT (.vtt)", txt: "Plain text (.txt)" };

export function actions(video, player) {
  const remove = button(".square", icon("remove"), () => confirmRemoval(video));
  remove.ariaLabel = remove.title = "Remove this video";
  return h(
    "div.actions",
    {},
    button("", [icon("link"), "Share"], () => share(video, player.time_s)),
    button("", [icon("clip"), "Clip"], () => clip(video, player.time_s)),
    button("", [icon("subtitles"), "Subtitles"], () => subtitles(video)),
    remove,
  );
}

function share(video, time_s) {
  const value = new URL(toVideo(video.video_id, time_s), location).href;
  dialog({
    title: `Share the moment at ${clock(time_s)}`,
    body: [
      field("Link", { value, readOnly: true, onfocus: (event) => event.target.select() }),
      h("p", {}, "It opens for anyone who can reach this server. It holds neither the key nor your conversation."),
    ],
    label: "Copy",
    act() {
      if (!isSecureContext) throw new Error("Without HTTPS a page cannot copy. Select the link and copy it yourself");
      return navigator.clipboard.writeText(value);
    },
  });
}

function clip({ video_id, name, duration_s }, time_s) {
  const time = (label, value_s) =>
    field(label, { name: label, value: clock(value_s), pattern: CLOCK_PATTERN, title: "A time, such as 1:22.5" });
  const from_s = Math.max(Math.min(time_s, duration_s - 1), 0);
  dialog({
    title: "Download a clip",
    body: [
      h("div.pair", {}, time("From", from_s), time("To", Math.min(from_s + CLIP_S, Math.ceil(duration_s)))),
      h("p", {}, `An MP4 with its sound. The video ends at ${clock(duration_s)}.`),
    ],
    label: "Download",
    busy: "Cutting the clip",
    async act({ From, To }, signal) {
      const start_s = secondsOf(From.value), end_s = Math.min(secondsOf(To.value), duration_s);
      if (start_s >= end_s) throw new Error("A clip must start before it ends, and before the video does");
      const blob = await readBlob(`api/videos/${video_id}/clip?${new URLSearchParams({ start_s, end_s })}`, { signal });
      save(blob, `${stemOf(name)} ${clock(start_s)}-${clock(end_s)}.mp4`.replaceAll(":", "."));
    },
  });
}

function subtitles(video) {
  const choices = Object.entries(FORMATS).map(([value, label], place) =>
    h("label.check", {}, h("input", { type: "radio", name: "format", value, checked: !place }), label),
  );
  const own = button(".link", "Use a file of your own instead", () =>
    pickFiles(([file]) => {
      own.closest("dialog").close();
      index(video, file);
    }, { accept: SUBTITLES.join() }),
  );
  dialog({
    title: "Download the subtitles",
    body: [
      h("div", { role: "radiogroup", "aria-label": "Format" }, choices),
      h("p", {}, "Is the transcript wrong? ", own),
    ],
    label: "Download",
    busy: "Writing the subtitles",
    async act({ format }, signal) {
      const blob = await readBlob(`api/videos/${video.video_id}/transcript?format=${format.value}`, { signal });
      if (!(await blob.text()).replace("WEBVTT", "").trim()) throw new Error("Nothing is said in this video");
      const untyped = new Blob([blob], { type: "application/octet-stream" }); // or a browser may add .txt
      save(untyped, `${stemOf(video.name)}.${format.value}`);
    },
  });
}
