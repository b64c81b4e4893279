// The ways to bring a video: dropped anywhere, chosen, or named by its address.

import { button, h, pickFiles, submitting } from "../kit/dom.js";
import { icon } from "../kit/icons.js";
import { addAddress, addFiles } from "./jobs.js";

export const chooseFiles = () => pickFiles(addFiles, { multiple: true });

export function adder() {
  const address = h("input", {
    type: "url",
    required: true,
    placeholder: "or paste a video's address",
    "aria-label": "A video's address",
  });
  const onsubmit = submitting((form) => {
    addAddress(address.value);
    form.reset();
  });
  return h(
    "section.adder",
    { "aria-label": "Add videos" },
    icon("upload"),
    h("p", {}, h("b", {}, "Drop videos here"), h("small", {}, "with their subtitles, if you have them")),
    button(".primary", "Choose files", chooseFiles),
    h("form", { onsubmit }, address, h("button", {}, "Add")),
  );
}

export function acceptDrops(take) {
  const show = (isOver) => document.body.classList.toggle("dropping", isOver);
  const ofFiles = (act) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    act(event);
  };
  addEventListener("dragover", ofFiles(() => show(true)));
  addEventListener("dragleave", (event) => event.relatedTarget || show(false));
  addEventListener("drop", ofFiles((event) => {
    show(false);
    take([...event.dataTransfer.files]);
  }));
}
