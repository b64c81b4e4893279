// A browser opens six connections to a server, so what comes in numbers must take turns.

/** Gives a function that runs work when fewer than `most` are running, unless its signal is aborted by then. */
export function limited(most) {
  const waiting = [];
  let running = 0;
  return async (signal, work) => {
    if (running < most) running++;
    else await new Promise((resolve) => waiting.push(resolve));
    try {
      signal.throwIfAborted();
      return await work();
    } finally {
      if (waiting.length) waiting.shift()();
      else running--;
    }
  };
}
