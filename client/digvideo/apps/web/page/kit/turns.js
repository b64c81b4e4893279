// The conversations, in this browser's database: a result can be too large for localStorage.
// A turn is { video_id, asked_at, question } and, once it is answered, its `result`.

const TURNS = "turns";
let opening;

const outcome = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

function open() {
  const request = indexedDB.open("digvideo");
  request.onupgradeneeded = () => request.result.createObjectStore(TURNS, { keyPath: ["video_id", "asked_at"] });
  return outcome(request);
}

/** Resolves once the change is committed, so that no reload can undo it. */
async function within(use) {
  const transaction = (await (opening ??= open())).transaction(TURNS, "readwrite");
  const request = use(transaction.objectStore(TURNS));
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

const allOf = (video_id) => IDBKeyRange.bound([video_id, 0], [video_id, Infinity]);

export const turnsOf = (video_id) => within((turns) => turns.getAll(allOf(video_id)));

export const keepTurn = (turn) => within((turns) => turns.put(turn));

export const forgetTurns = (video_id) => within((turns) => turns.delete(allOf(video_id)));

/** Another client may have removed a video, too. */
export async function forgetTurnsBut(videos) {
  const spoken = new Set((await within((turns) => turns.getAllKeys())).map(([video_id]) => video_id));
  await Promise.all(spoken.difference(new Set(videos.map((video) => video.video_id))).values().map(forgetTurns));
}
