import { byId, call, clock, element, notify, picture, sleep } from "./common.js";

const MAX_ROWS = 200;
const COUNTS = ["failures", "judged", "spared", "shed", "set_aside"];
let status;

function showFigures() {
  const watched = status.cameras.filter((camera) => camera.state === "watched").length;
  const figures = {
    "Cameras watched": `${watched} of ${status.cameras.length}`,
    Backlog: status.backlog,
    "Load shed": `${Math.round(100 * (1 - status.admitted_ratio))}%`,
    Detectors: status.detectors,
    "Detectors replaced": status.detector_failures,
    "Open sightings": status.sightings_waiting + status.sightings_shown,
    Spotters: status.spotters,
  };
  const tile = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  byId("figures").replaceChildren(...Object.entries(figures).map(tile));
  const warnings = [
    !status.reader_up && "The reader is not reporting: these figures are stale.",
    status.spotters < status.quorum && `Too few spotters to raise an alert: the quorum is ${status.quorum}.`,
    status.recording_problem && `Not recording: ${status.recording_problem}`,
    status.unrecorded && `${status.unrecorded} reads, of about a second each, were not recorded.`,
    status.webhook_problem && `The webhook ${status.webhook_problem}; ${status.alerts_unsent} alerts wait.`,
  ];
  notify(warnings.filter(Boolean).join("\n"));
}

function showAlerts() {
  const card = ({ id, camera, end, region }) => {
    const href = `/api/alerts/${id}.jpg`;
    const caption = element("figcaption", {}, camera, element("div", { className: "dim" }, clock(end)));
    return element("figure", { id: `alert-${id}` }, element("a", { href }, picture(href, camera, region, "lazy")), caption);
  };
  const cards = status.alerts.map((alert) => byId(`alert-${alert.id}`) ?? card(alert));
  if (cards.some((one) => !one.isConnected)) byId("alerts").replaceChildren(...cards);
}

function showCameras() {
  const wanted = byId("filter").value.toLowerCase();
  const cameras = status.cameras
    .filter((camera) => `${camera.name} ${camera.state}`.toLowerCase().includes(wanted))
    .sort((a, b) => (a.state === "watched") - (b.state === "watched") || b.failures - a.failures);
  const row = (camera) => {
    const counts = COUNTS.map((name) => camera[name]);
    const cells = [camera.name, camera.state, ...counts, camera.threshold?.toFixed(2) ?? "", camera.problem];
    return element("tr", { className: camera.state }, ...cells.map((cell) => element("td", {}, cell)));
  };
  byId("cameras").replaceChildren(...cameras.slice(0, MAX_ROWS).map(row));
  byId("more").textContent = cameras.length > MAX_ROWS ? `${cameras.length - MAX_ROWS} more: use the filter.` : "";
}

byId("filter").oninput = () => status && showCameras();
for (; ; await sleep(2000)) {
  try {
    status = await call("status", "GET");
    showFigures();
    showAlerts();
    showCameras();
  } catch (error) {
    notify(error.message);
  }
}
