// The server's key. It is kept for this tab or, if the user says so, for this browser.

import { announce } from "./changes.js";
import { dialog, field } from "./dialog.js";
import { h } from "./dom.js";

const NAME = "digvideo-key";
let asking;

export const key = () => sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME);

export const authorization = (given = key()) => (given ? { authorization: `Bearer ${given}` } : {});

export function forgetKey() {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(NAME);
  location.reload();
}

/** Resolves to whether a right key was given. Requests that are refused together share one question. */
export function askForKey() {
  asking ??= dialog({
    title: "This server needs its key",
    body: [
      h("p", {}, "It is the DIGVIDEO_API_KEY that the server was started with."),
      field("Key", { name: "key", type: "password", pattern: "[ -~]+", autocomplete: "current-password" }),
      h("label.check", {}, h("input", { type: "checkbox", name: "remember" }), "Remember it in this browser"),
    ],
    label: "Open",
    async act(form, signal) {
      const given = form.key.value.trim();
      const { status } = await fetch("api/capacity", { headers: authorization(given), signal });
      if (status === 401) throw new Error("That is not this server's key");
      sessionStorage.removeItem(NAME);
      (form.remember.checked ? localStorage : sessionStorage).setItem(NAME, given);
      announce("key");
    },
  }).finally(() => (asking = null));
  return asking;
}
