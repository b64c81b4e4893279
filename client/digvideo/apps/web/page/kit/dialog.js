// A form in front of the page.

import { button, fill, h, submitting } from "./dom.js";
import { failure, working } from "./states.js";

/** Resolves to whether `act` succeeded. Its failure is shown in the form, and closing the form aborts it. */
export function dialog({ title, body, label, busy, dangerous, act }) {
  const { promise, resolve } = Promise.withResolvers();
  const closing = new AbortController(), status = h("div");
  const submit = h(dangerous ? "button.dangerous" : "button.primary", {}, label);
  const cancel = button("", "Cancel", () => element.close());
  const onsubmit = submitting(async (form) => {
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = "true"; // `disabled` would lose the focus
    fill(status, busy && working(busy));
    try {
      await act(form, closing.signal);
      resolve(true);
      element.close();
    } catch (error) {
      fill(status, failure(error));
      submit.ariaDisabled = null;
    }
  });
  const onclose = () => {
    closing.abort();
    element.remove();
    resolve(false);
  };
  const form = h("form", { onsubmit }, h("h2", {}, title), ...body, status, h("footer", {}, cancel, submit));
  const element = h("dialog", { onclose, "aria-label": title }, form);
  document.body.append(element);
  element.showModal();
  return promise;
}

export const field = (label, properties) => h("label.field", {}, label, h("input", { required: true, ...properties }));
