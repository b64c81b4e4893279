// Shows jobs: each stage's progress, or what went wrong and what to do.

import { on } from "../kit/changes.js";
import { button, fill, h, words } from "../kit/dom.js";
import { failure, working } from "../kit/states.js";
import { chooseFiles } from "./adding.js";
import { canRun, dismiss, jobs, run } from "./jobs.js";

const IF_SLOW = "A video is indexed once, which can take as long as it lasts. Keep this tab open, or resume later.";
const FINAL = ["unreadable_video", "too_large", "unread"]; // which another try would only repeat

export function jobList(signal, isShown = () => true) {
  const list = h("ul.jobs", { "aria-label": "Videos being added" }), rows = new Map();
  const showStages = (job) => job.stages?.forEach((step) => rows.get(job)?.progress?.showStage(step));
  const show = (job) => {
    if (!jobs.includes(job) || !isShown(job)) {
      rows.get(job)?.remove();
      return rows.delete(job);
    }
    if (!rows.has(job)) rows.set(job, list.appendChild(rowOf(job)));
    const row = rows.get(job);
    row.progress = job.problem ? null : working(job.doing, job.doing === "Indexing" && IF_SLOW);
    fill(row.querySelector("button"), job.problem ? "Dismiss" : "Stop");
    fill(row.lastChild, row.progress ?? failure(job.problem, remedy(job)));
    showStages(job);
  };
  jobs.forEach(show);
  on("job", show, signal);
  on("progress", showStages, signal);
  return list;
}

const rowOf = (job) =>
  h("li.panel", {}, h("header", {}, words("b", job.name), button(".quiet", "", () => dismiss(job))), h("div"));

function remedy(job) {
  if (job.problem.code === "cut_off") return button("", "Choose it again", chooseFiles);
  return canRun(job) && !FINAL.includes(job.problem.code) && button("", "Try again", () => run(job));
}
