// Remembers the theme, and where the reader was on each page, for Back and for reloading.

/** A browser may refuse storage to a file or a frame. The report then only forgets. */
function stored(kind, key, value) {
  try {
    if (value !== undefined) window[kind].setItem(`opconform ${key}`, JSON.stringify(value));
    return JSON.parse(window[kind].getItem(`opconform ${key}`));
  } catch {
    return null;
  }
}

function setUpTheme() {
  const { style } = document.documentElement;
  style.colorScheme = stored("localStorage", "theme") ?? "";
  byId("theme").addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    style.colorScheme = (style.colorScheme || system) === "dark" ? "light" : "dark";
    stored("localStorage", "theme", style.colorScheme);
  });
}

const frames = () => [...document.querySelectorAll("main .frame")];
const placeKey = (page) => `${location.pathname} ${header.started} ${page}`;
const placeOn = (page) => stored("sessionStorage", placeKey(page));

function rememberPlace(page) {
  stored("sessionStorage", placeKey(page), {
    down: scrollY,
    frames: frames().map((frame) => [frame.scrollLeft, frame.scrollTop]),
    lengths: [...listLengths],
    link: document.activeElement.getAttribute("href"),
  });
}

function returnTo(place) {
  finishDrawing();
  frames().forEach((frame, at) => frame.scrollTo(...(place.frames[at] ?? [0, 0])));
  scrollTo(0, place.down);
  const link = place.link && document.querySelector(`main a[href="${CSS.escape(place.link)}"]`);
  link?.focus({ preventScroll: true });
}

/** On a page that is new to the reader: at what its link unfolds, or else at the top. */
function arrive({ open, case: id }) {
  scrollTo(0, 0);
  if (open.length || id) document.querySelector("#view details[open] summary")?.scrollIntoView({ block: "center" });
}
