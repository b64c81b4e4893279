// Line drawings on a grid of 24.

const PATHS = {
  alert: "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18M12 7.5v5.5M12 16.5v.1",
  ask: "M12 19V5M6 11l6-6l6 6",
  back: "M14 6l-6 6l6 6",
  chat: "M4 5h16v11h-9l-4 4v-4H4z",
  clip: "M7 3v14h14M3 7h14v14",
  download: "M12 4v11M7 11l5 5l5-5M5 20h14",
  film: "M3 5h18v14H3zM10 9l5 3l-5 3z",
  link: "M9 15l6-6M11 6l1-1a4.9 4.9 0 0 1 7 7l-1 1M13 18l-1 1a4.9 4.9 0 0 1-7-7l1-1",
  remove: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
  search: "M11 4a7 7 0 1 0 0 14a7 7 0 0 0 0-14M16 16l5 5",
  stop: "M6 6h12v12H6z",
  subtitles: "M3 5h18v14H3zM7 12h3M13 12h4M7 15.5h6",
  upload: "M12 16V5M7 9l5-5l5 5M5 20h14",
};
const SVG = "http://www.w3.org/2000/svg";

export function icon(name) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.classList.add("icon");
  svg.ariaHidden = "true";
  svg.appendChild(document.createElementNS(SVG, "path")).setAttribute("d", PATHS[name]);
  return svg;
}
