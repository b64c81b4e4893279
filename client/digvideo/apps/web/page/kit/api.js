// The server's REST routes. A failure is an Error with the server's message and, if it answered, its `code`.

import { askForKey, authorization, key } from "./key.js";

const silence = () => new Error("The server does not answer. Check that digvideo is still running");
const refusal = ({ message, code }) => Object.assign(new Error(message), { code: code ?? "refused" });

/** `fetch` with the key, and with `json` as a body. */
export async function request(path, { json, ...init } = {}) {
  const headers = new Headers(init.headers), sentKey = key();
  for (const [name, value] of Object.entries(authorization())) headers.set(name, value);
  if (json) headers.set("content-type", "application/json");
  const sent = { ...(json && { method: "POST", body: JSON.stringify(json) }), ...init, headers };
  const response = await orSilence(fetch(path, sent), init.signal);
  if (response.status === 401) {
    if (key() !== sentKey || (await askForKey())) return request(path, { json, ...init });
    throw new Error("This server needs its key");
  }
  if (!response.ok) throw refusalIn(await response.text(), response.status);
  return response;
}

export const read = async (path, init) => (await request(path, init)).json();

export const readBlob = async (path, init) => (await request(path, init)).blob();

/** The result of a route that sends events, each of which goes to `onprogress` or `ontoken` as it comes. */
export async function follow(path, { onprogress, ontoken, ...init }) {
  const response = await request(path, { ...init, headers: { accept: "text/event-stream" } });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { done, value } = await orSilence(reader.read(), init.signal);
    if (done) throw silence();
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines.filter((one) => one.startsWith("data: "))) {
      const { progress, token, result, error } = JSON.parse(line.slice("data: ".length));
      if (error) throw refusal(error);
      if (result) return result;
      if (progress) onprogress?.(progress);
      if (token) ontoken?.(token.text);
    }
  }
}

/** Stores a file as a video. `fetch` cannot tell how much it has sent. */
export async function upload(file, { onprogress, signal }) {
  await request("api/capacity", { signal }); // so that the key is asked for before the bytes, and not after
  const sending = new XMLHttpRequest(), ended = Promise.withResolvers();
  sending.open("POST", `api/videos?${new URLSearchParams({ name: file.name })}`);
  for (const header of Object.entries(authorization())) sending.setRequestHeader(...header);
  sending.upload.onprogress = ({ loaded, total }) => onprogress({ stage: "upload", done: loaded, total });
  sending.upload.onload = () => onprogress({ stage: "read", done: 0, total: 0 });
  sending.onloadend = ended.resolve;
  signal.addEventListener("abort", () => sending.abort());
  sending.send(file);
  await ended.promise;
  if (!sending.status) throw silence();
  if (sending.status >= 400) throw refusalIn(sending.responseText, sending.status);
  return JSON.parse(sending.responseText);
}

function orSilence(promise, signal) {
  return promise.catch((error) => Promise.reject(signal?.aborted ? error : silence()));
}

function refusalIn(body, status) {
  try {
    return refusal(JSON.parse(body).error);
  } catch {
    return refusal({ message: `Something in front of the server answered with status ${status}` });
  }
}
