import { byId, call, clock, notify, picture, sleep } from "./common.js";

const KEYS = { arrowleft: "clear", n: "clear", arrowright: "suspicious", s: "suspicious" };
let shown;

function enable(on) {
  byId("clear").disabled = byId("suspicious").disabled = !on;
}

function show(sighting) {
  if (sighting === shown) return;
  shown = sighting;
  byId("camera").textContent = sighting?.camera ?? "No data";
  byId("facts").textContent = sighting ? `threat ${sighting.threat.toFixed(2)} · ${clock(sighting.end)}` : "";
  byId("stage").replaceChildren(
    sighting
      ? picture(`data:image/jpeg;base64,${sighting.picture}`, "What the camera saw", sighting.region)
      : picture("/pages/no-data.svg", "No data"),
  );
  enable(sighting);
}

async function advance() {
  for (let failed = false; ; await sleep(1000)) {
    try {
      show(await call("next?resume"));
      if (failed) notify("");
      failed = false;
      if (shown) return;
    } catch (error) {
      failed = true;
      notify(error.message);
    }
  }
}

async function vote(suspicious) {
  enable(false);
  try {
    const outcome = await call("vote", "POST", JSON.stringify({ id: shown.id, suspicious }));
    notify(outcome.alert ? `Alert raised on ${shown.camera}.` : outcome.counted ? "" : "That one was already closed.");
    advance();
  } catch (error) {
    notify(`${error.message} Your vote was not counted.`);
    enable(true);
  }
}

byId("clear").onclick = () => vote(false);
byId("suspicious").onclick = () => vote(true);
document.onkeydown = (event) => {
  // A key held down would vote on pictures that nobody has seen.
  if (!(event.repeat || event.ctrlKey || event.metaKey || event.altKey)) byId(KEYS[event.key.toLowerCase()])?.click();
};
advance();
