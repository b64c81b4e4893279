// Removes a video, and all that this browser holds of it.

import { request } from "../kit/api.js";
import { announce } from "../kit/changes.js";
import { dialog } from "../kit/dialog.js";
import { h, words } from "../kit/dom.js";
import { forgetTurns } from "../kit/turns.js";

export const confirmRemoval = ({ video_id, name }) =>
  dialog({
    title: "Remove this video?",
    body: [
      words("b", name),
      h("p", {}, "The server deletes its copy and its index, for everyone, and this browser forgets the conversation. "
        + "Your own file stays."),
    ],
    label: "Remove",
    busy: "Removing",
    dangerous: true,
    async act() {
      await request(`api/videos/${video_id}`, { method: "DELETE" }).catch((error) => {
        if (error.code !== "video_not_found") throw error;
      });
      await forget(video_id);
    },
  });

export async function forget(video_id) {
  announce("removed", video_id);
  await forgetTurns(video_id);
}
