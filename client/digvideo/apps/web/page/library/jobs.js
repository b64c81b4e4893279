// Videos on their way in: stored, given their subtitles, and indexed. A reload takes up what it can.
// A job has a `name` and one of `file`, `address`, `demo` and `video_id`. One that has stopped has a `problem`.

import { follow, read, request, upload } from "../kit/api.js";
import { announce, on } from "../kit/changes.js";
import { stemOf } from "../kit/format.js";
import { limited } from "../kit/limited.js";

export const SUBTITLES = [".srt", ".vtt", ".ass", ".ssa"];
export const jobs = [];
const STORED = "digvideo-jobs", storing = limited(1), indexing = limited(1);
let isUnsaved = false;

export const jobOf = (video_id) => jobs.find((job) => job.video_id === video_id);

export const canRun = (job) => Boolean(job.file || job.address || job.demo || job.video_id);

export const addAddress = (address) => start({ name: address.split(/[?#]/)[0].split("/").pop() || "video", address });

export const addDemo = () => start({ name: "The demo video", demo: true });

export function index({ video_id, name }, subtitles) {
  if (jobOf(video_id)) dismiss(jobOf(video_id));
  start({ name, video_id, subtitles });
}

export const isSubtitles = ({ name }) => SUBTITLES.some((suffix) => name.toLowerCase().endsWith(suffix));

/** Subtitles go to the video that they are named after, or to the only other file. */
export function addFiles(files) {
  const subtitles = files.filter(isSubtitles), videos = files.filter((file) => !isSubtitles(file));
  const unused = new Set(subtitles.toSorted((one, other) => one.name.length - other.name.length));
  for (const job of jobs.filter((one) => !canRun(one) && files.some(({ name }) => name === one.name))) dismiss(job);
  // The longest first, so that talk.2.srt goes to talk.2.mp4 and not to talk.mp4.
  for (const file of videos.toSorted((one, other) => stemOf(other.name).length - stemOf(one.name).length)) {
    const own = unused.values().find(({ name }) => files.length === 2 || name.startsWith(`${stemOf(file.name)}.`));
    unused.delete(own);
    start({ name: file.name, file, subtitles: own });
  }
  const message = "These subtitles were not used. Open their video, and drop them there";
  for (const { name } of unused) note(name, { message, code: "unused" });
}

export function dismiss(job) {
  job.stop?.abort();
  jobs.splice(jobs.indexOf(job), 1);
  changed(job);
}

export async function run(job) {
  const { signal } = (job.stop = new AbortController());
  const onprogress = (step) => {
    job.stages.set(step.stage, step);
    announce("progress", job);
  };
  const inTurn = (queue, doing, work) => {
    changed(Object.assign(job, { doing: "Waiting for its turn" }));
    return queue(signal, () => {
      changed(Object.assign(job, { doing }));
      return work();
    });
  };
  Object.assign(job, { problem: null, stages: new Map() });
  try {
    if (!job.video_id) {
      const video = await inTurn(storing, "Storing", () => store(job, { signal, onprogress }));
      if (jobOf(video.video_id)) dismiss(jobOf(video.video_id));
      Object.assign(job, { video_id: video.video_id, name: video.name, file: null, address: null, stages: new Map() });
      announce("video", video);
    }
    if (job.subtitles) await sendSubtitles(job, signal);
    const json = { video: job.video_id };
    const video = await inTurn(indexing, "Indexing", () => follow("api/add", { json, signal, onprogress }));
    dismiss(job);
    announce("video", video);
  } catch ({ message, code }) {
    if (!signal.aborted) changed(Object.assign(job, { problem: { message, code } }));
  }
}

/** A browser does not give a file back after a reload, so only its user can start that upload again. */
export function resumeJobs() {
  const message = "The upload was cut off, and nothing of it was kept. Choose the file again, with any subtitles";
  for (const job of JSON.parse(sessionStorage.getItem(STORED)) ?? []) {
    if (job.problem || !canRun(job)) add({ ...job, problem: job.problem ?? { message, code: "cut_off" } });
    else start(job);
  }
}

async function store({ file, address }, init) {
  if (address) return follow("api/add", { json: { video: address, method: "uniform" }, ...init }); // makes no track
  if (!file) return read("api/demo", { method: "POST", signal: init.signal });
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw Object.assign(new Error("It cannot be read. If it is a folder, drop the files in it"), { code: "unread" });
  });
  return upload(file, init);
}

/** Ones that cannot be read are named and passed over, as on the command line. */
async function sendSubtitles(job, signal) {
  const { name } = job.subtitles, path = `api/videos/${job.video_id}/subtitles?${new URLSearchParams({ name })}`;
  await request(path, { method: "PUT", body: job.subtitles, signal }).catch((error) => {
    if (!["invalid_request", "too_large"].includes(error.code)) throw error;
    note(name, { message: error.message, code: "unused" }, job.video_id);
  });
  job.subtitles = null;
}

const note = (name, problem, about) => add({ name, problem, about });

const start = (job) => run(add(job));

function add(job) {
  jobs.push(job);
  changed(job);
  return job;
}

function changed(job) {
  if (!isUnsaved) queueMicrotask(save); // once, though a thousand are added together
  isUnsaved = true;
  announce("job", job);
}

function save() {
  isUnsaved = false;
  // A problem with no code is a lost connection, which the reload itself may have caused.
  const lasting = jobs.map(({ name, address, video_id, about, demo, problem }) => ({
    name, address, video_id, about, demo, problem: problem?.code ? problem : null,
  }));
  sessionStorage.setItem(STORED, JSON.stringify(lasting));
}

on("removed", (id) => jobs.filter((job) => (job.video_id ?? job.about) === id).forEach(dismiss));
addEventListener("beforeunload", (event) => jobs.some((job) => job.file && !job.problem) && event.preventDefault());
