// Shows the view that the address names, and runs the bar above it.

import { on } from "./kit/changes.js";
import { icon } from "./kit/icons.js";
import { forgetKey, key } from "./kit/key.js";
import { onlyTheLatest } from "./kit/latest.js";
import { keepWithPlace, kept, place, toSearch } from "./kit/place.js";
import { acceptDrops } from "./library/adding.js";
import { addFiles, index, isSubtitles, jobs, resumeJobs } from "./library/jobs.js";
import { showLibrary } from "./library/library.js";
import { showSearch } from "./library/search.js";
import { openVideo, showVideo } from "./video/video.js";

const VIEWS = new Map([["search", showSearch], ["video", showVideo]]);
const [main, search, activity, forget] = ["main", "#search", "#activity", "#forget-key"].map((name) =>
  document.querySelector(name),
);
const nextSignal = onlyTheLatest();

async function show() {
  const signal = nextSignal(), here = place(), top = kept("top") ?? 0;
  search.q.value = here.query.get("q") ?? "";
  await (VIEWS.get(here.view) ?? showLibrary)(main, here, signal);
  if (!signal.aborted) scrollTo({ top });
}

function countJobs() {
  const failed = jobs.filter((job) => job.problem).length;
  activity.hidden = !jobs.length;
  activity.classList.toggle("bad", failed > 0);
  activity.textContent = failed ? `${failed} not added` : `Adding ${jobs.length}`;
}

search.prepend(icon("search"));
search.addEventListener("submit", (event) => {
  event.preventDefault();
  if (search.q.value.trim()) location.hash = toSearch(search.q.value.trim());
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, textarea, dialog")) return;
  event.preventDefault();
  search.q.focus();
});

forget.hidden = !key();
forget.addEventListener("click", forgetKey);
on("key", () => (forget.hidden = false));
on("job", countJobs);

history.scrollRestoration = "manual"; // the browser would do it before the view has loaded
addEventListener("scrollend", () => keepWithPlace("top", scrollY));
addEventListener("hashchange", () => {
  show();
  main.focus({ preventScroll: true });
});
acceptDrops((files) => {
  if (openVideo && files.length === 1 && isSubtitles(files[0])) return index(openVideo, files[0]);
  addFiles(files);
  if (VIEWS.has(place().view)) location.hash = "#/";
});
resumeJobs();
show();
