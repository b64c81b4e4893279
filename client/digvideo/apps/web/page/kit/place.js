// Where the user is. It is all after the address's #, so a reload keeps it and no server's log gets it.

export function place() {
  const [path, ...query] = location.hash.split("?");
  const [, view, id] = path.split("/");
  return { view, id, query: new URLSearchParams(query.join("?")) };
}

export const toSearch = (q, use) => `#/search?${new URLSearchParams({ q, ...(use && { use }) })}`;

/** Rounded up, since a time just before a frame shows the one before it. */
export const toVideo = (id, time_s) => `#/video/${id}${time_s ? `?t=${Math.ceil(time_s * 100 - 1e-6) / 100}` : ""}`;

/** What a reload or the Back button brings back, but a shared link does not carry. */
export const keepWithPlace = (name, value) => history.replaceState({ ...history.state, [name]: value }, "");

export const kept = (name) => history.state?.[name];

export const setTitle = (title) => (document.title = `${title} · digvideo`);
