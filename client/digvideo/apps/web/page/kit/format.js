// Times, sizes and kinds of evidence, as people read them.

export const KINDS = { frame: "Seen", speech: "Said", text: "Written" };

export const kindOf = (evidence) => (evidence.translated ? "Said, translated" : KINDS[evidence.kind]);

export const wordsOf = (evidence) => evidence.text.replaceAll("\n", " · ");

export const middleOf = (span) => (span.start_s + span.end_s) / 2;

export function clock(time_s) {
  const [hours, minutes, seconds] = [time_s / 3600, (time_s / 60) % 60, time_s % 60].map(Math.floor);
  const padded = (count) => String(count).padStart(2, "0");
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(seconds)}`;
}

export const CLOCK_PATTERN = String.raw`\s*(\d+:){0,2}\d+(\.\d+)?\s*`;

export const secondsOf = (typed) => typed.split(":").reduce((sum, part) => 60 * sum + Number(part), 0);

export function size(bytes) {
  const [unit, scale] = bytes >= 1e9 ? ["GB", 1e9] : bytes >= 1e6 ? ["MB", 1e6] : ["kB", 1e3];
  return `${Number((bytes / scale).toPrecision(3))} ${unit}`;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const stemOf = (name) => name.replace(/\.[^.]*$/, "");
