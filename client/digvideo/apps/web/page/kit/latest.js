// For work that makes earlier work of its kind pointless.

/** Gives a function that gives a new signal, and aborts the one before. All end with `signal`. */
export function onlyTheLatest(signal) {
  let latest;
  return () => {
    latest?.abort();
    return AbortSignal.any([(latest = new AbortController()).signal, signal].filter(Boolean));
  };
}
