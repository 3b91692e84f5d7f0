"use strict";
const { timeline, faults } = JSON.parse(document.getElementById("data").textContent);
const root = document.getElementById("timeline");
const tip = document.getElementById("tip");
const LEFT = 90;
const PALETTE = ["#1f6fc4", "#e07b00", "#1a7f4b", "#8e44ad", "#c62828", "#00939c", "#8a6d3b", "#667085"];
// By rising gravity: where cameras share a row of pixels, the gravest state shows.
const STATES = [["watched", "#bfe3cc"], ["cut off by a fault", "#8792a5"], ["not watched", "#d92d20"]];
let width;

const x = (seconds) => LEFT + (seconds / timeline.seconds) * (width - LEFT);
const columnX = (column) => x((column / timeline.columns) * timeline.seconds);
const columnAt = (seconds) => Math.min(Math.floor((seconds / timeline.seconds) * timeline.columns), timeline.columns - 1);

function clock(seconds) {
  if (timeline.seconds < 600) return `${+seconds.toFixed(1)} s`;
  const two = (n) => String(Math.floor(n)).padStart(2, "0");
  return `${Math.floor(seconds / 3600)}:${two((seconds / 60) % 60)}:${two(seconds % 60)}`;
}

function ticks() {
  const steps = [1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600, 86400];
  const step = steps.find((each) => timeline.seconds / each < width / 90) ?? timeline.seconds;
  return Array.from({ length: Math.floor(timeline.seconds / step) + 1 }, (_, n) => n * step);
}

// A titled canvas on the shared time axis. `describe(seconds, y)` gives its tooltip's lines.
function panel(title, height, legend, describe) {
  const heading = root.appendChild(document.createElement("h3"));
  heading.textContent = title;
  for (const [name, colour] of legend) {
    const entry = heading.appendChild(document.createElement("span"));
    entry.appendChild(document.createElement("i")).style.background = colour;
    entry.append(name);
  }
  const canvas = root.appendChild(document.createElement("canvas"));
  canvas.setAttribute("aria-label", title);
  canvas.width = width * devicePixelRatio;
  canvas.height = (height + 16) * devicePixelRatio;
  canvas.onpointerleave = () => (tip.hidden = true);
  canvas.onpointermove = (event) => {
    const seconds = ((event.offsetX - LEFT) / (width - LEFT)) * timeline.seconds;
    tip.hidden = seconds < 0;
    if (tip.hidden) return;
    tip.textContent = [clock(seconds), ...describe(seconds, event.offsetY)].join("\n");
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${event.clientY + 14}px`;
  };
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  for (const seconds of ticks()) {
    box(pen, "#e6eaf0", x(seconds), 0, 1, height + 3);
    label(pen, clock(seconds), Math.min(x(seconds), width - 45), height + 14);
  }
  return pen;
}

function box(pen, colour, ...rectangle) {
  pen.fillStyle = colour;
  pen.fillRect(...rectangle);
}

function label(pen, text, left, baseline) {
  pen.fillStyle = "#475467";
  pen.fillText(text, left, baseline, LEFT - 6);
}

function drawFaults() {
  const kindOf = (fault) => fault[2].split(" ")[0];
  const kinds = [...new Set(faults.map(kindOf))];
  const near = (3 / width) * timeline.seconds;
  const pen = panel("Faults", 15 * kinds.length, [], (seconds, y) =>
    faults
      .filter((fault) => kindOf(fault) === kinds[Math.floor(y / 15)])
      .filter(([at, until]) => at - near <= seconds && seconds <= until + near)
      .slice(0, 6)
      .map(([at, until, name, , evidence]) => `${name}, ${clock(at)} to ${clock(until)}: ${evidence}`));
  kinds.forEach((kind, lane) => label(pen, kind, 0, 15 * lane + 11));
  for (const fault of faults) {
    const [at, until, , tookEffect] = fault;
    const left = x(Math.max(at, 0));
    box(pen, tookEffect ? "#1f6fc4b0" : "#e0a000", left, 15 * kinds.indexOf(kindOf(fault)) + 2, Math.max(x(until) - left, 2), 11);
  }
}

function state(column, camera) {
  const has = (mask) => (parseInt(mask[mask.length - 1 - (camera >> 2)] ?? "0", 16) >> (camera & 3)) & 1;
  if (has(timeline.cut[column])) return 1;
  return has(timeline.watched[column]) ? 0 : 2;
}

function drawCameras() {
  const count = timeline.cameras.length;
  const perRow = Math.ceil(count / 340);
  const rows = Math.ceil(count / perRow);
  const rowHeight = Math.min(Math.floor(340 / rows), 14);
  const inRow = (row) => Array.from({ length: perRow }, (_, n) => row * perRow + n).filter((n) => n < count);
  const pen = panel("Cameras", rows * rowHeight, STATES, (seconds, y) =>
    inRow(Math.floor(y / rowHeight)).map((n) => `${timeline.cameras[n]}: ${STATES[state(columnAt(seconds), n)][0]}`));
  let labelled = -99;
  for (let row = 0; row < rows; row++) {
    const cameras = inRow(row);
    const top = row * rowHeight;
    const gravest = (column) => Math.max(...cameras.map((camera) => state(column, camera)));
    for (let from = 0, to; from < timeline.columns; from = to) {
      const now = gravest(from);
      for (to = from + 1; to < timeline.columns && gravest(to) === now; ) to++;
      box(pen, STATES[now][1], columnX(from), top, columnX(to) - columnX(from), rowHeight - (rowHeight > 5));
    }
    const zone = timeline.zones[cameras[0]];
    if (rowHeight >= 11) label(pen, timeline.cameras[row], 0, top + 10);
    else if (zone !== timeline.zones[cameras[0] - perRow] && top >= labelled + 11) {
      box(pen, "#475467", 0, top, width, 0.5);
      label(pen, zone, 0, (labelled = top) + 11);
    }
  }
}

function drawChart({ title, unit, lines }) {
  const entries = Object.entries(lines);
  const most = Math.max(...entries.map(([, values]) => Math.max(...values)), 1);
  const pen = panel(title, 80, entries.map(([name], n) => [name, PALETTE[n]]), (seconds) =>
    entries.map(([name, values]) => `${name}: ${values[columnAt(seconds)] ?? "-"} ${unit}`));
  label(pen, `${+most.toPrecision(3)} ${unit}`, 0, 10);
  label(pen, "0", 0, 80);
  entries.forEach(([, values], n) => {
    pen.beginPath();
    values.forEach((value, column) => {
      if (value === null) return;
      pen[values[column - 1] == null ? "moveTo" : "lineTo"](columnX(column + 0.5), 79 - (value / most) * 77);
    });
    pen.strokeStyle = PALETTE[n];
    pen.lineWidth = 1.4;
    pen.stroke();
  });
}

function draw() {
  width = root.clientWidth;
  root.replaceChildren();
  if (faults.length) drawFaults();
  if (timeline.cameras.length) drawCameras();
  timeline.charts.filter((chart) => Object.keys(chart.lines).length).forEach(drawChart);
}

draw();
addEventListener("resize", () => root.clientWidth === width || draw());
