// Plotly reads markup in its labels, so it is given only numbers and plain names.
import { byId, setText } from "./tables.js";

const BLUE = "#0072b2", ORANGE = "#e69f00", GREEN = "#009e73", RED = "#d5361a", GREY = "#8a94a3";
const CONFIG = { displayModeBar: false, responsive: true };
const FONT = { family: "system-ui, sans-serif", size: 11, color: "#1c2430" };
const MOST_LABELS = 12;
const TITLES = {
  queue_mb: "Queue, Mb a terminal", power_w: "Power, W", throughput_mb: "Throughput, Mb a slot",
  delay_s: "Delay, s", violations: "Violations", cost: "Cost", energy_j: "Energy, J a task",
  missed_deadlines: "Missed deadlines", shortened_moves: "Shortened moves",
};
const plain = (name) => name.replace(/\W/g, "");

function lines(name, paths, line, more = {}) {
  const axis = (index) => paths.flatMap((path) => [...path.map((point) => point[index]), null]);
  return { name, x: axis(0), y: axis(1), mode: "lines", line, hoverinfo: "skip", showlegend: paths.length > 0, ...more };
}

function nodes(name, about, view, pattern, symbol, colour, size) {
  const own = about.nodes.map((_, at) => at).filter((at) => pattern.test(about.nodes[at]));
  return {
    name,
    x: own.map((at) => view.east_m[at]),
    y: own.map((at) => view.north_m[at]),
    text: own.map((at) => plain(about.nodes[at])),
    mode: name !== "terminals" && own.length <= MOST_LABELS ? "markers+text" : "markers",
    textposition: name === "UAVs" ? "top center" : "bottom center",
    hoverinfo: "text",
    marker: { symbol, size, color: own.map((at) => view.health[at] === "silent" ? RED : colour) },
  };
}

export function drawMap(about, view, tracks) {
  const side = about.area_m, closed = (outline) => [...outline, outline[0]];
  const box = ([west, south, east, north]) => [[west, south], [east, south], [east, north], [west, north]];
  const place = (at) => [view.east_m[at], view.north_m[at]];
  const links = view.link_from.map((from, index) => [place(from), place(view.link_to[index])]);
  const traces = [
    lines("fence", [closed(about.fence_m ?? box([0, 0, side, side]))], { color: GREY, width: 1, dash: "dash" }, { showlegend: false }),
    lines("buildings", about.buildings_m.map(box).map(closed), { color: GREY, width: 1 }, { fill: "toself" }),
    lines("no-fly", about.no_fly_m.map(closed), { color: RED, width: 1 }, { fill: "toself", fillcolor: "#d5361a22" }),
    lines("links", links, { color: "#7fb3d3", width: 1.2 }, { showlegend: true }),
    lines("tracks", tracks, { color: ORANGE, width: 1.5 }),
    nodes("stations", about, view, /^(bs|gbs|cloud)/, "square", GREEN, 10),
    nodes("terminals", about, view, /^terminal/, "circle", BLUE, 7),
    nodes("UAVs", about, view, /^uav/, "triangle-up", ORANGE, 14),
  ];
  // The square, and a cloud too unless it is far outside.
  const axis = (text, places) => {
    const shown = [0, side, ...places.filter((metres) => Math.abs(metres - side / 2) < side)];
    const range = [Math.min(...shown) - 0.07 * side, Math.max(...shown) + 0.07 * side];
    return { title: { text, standoff: 4 }, range, zeroline: false, gridcolor: "#eef1f5" };
  };
  return Plotly.react("map", traces, {
    uirevision: "kept", font: FONT, margin: { l: 50, r: 8, t: 24, b: 36 },
    legend: { orientation: "h", y: 1.06 },
    xaxis: axis("east, m", view.east_m), yaxis: { ...axis("north, m", view.north_m), scaleanchor: "x" },
  }, CONFIG);
}

function chartFor(name) {
  if (!byId(`chart-${name}`)) {
    const [frame, title, output, chart] = ["div", "h3", "output", "div"].map((tag) => document.createElement(tag));
    Object.assign(chart, { id: `chart-${name}`, className: "chart" });
    title.append(TITLES[name] ?? name, output);
    frame.append(title, chart);
    byId("charts").append(frame);
  }
  return byId(`chart-${name}`);
}

export async function drawCharts(about, slots, series) {
  for (const [index, chart] of about.figures.map(chartFor).entries()) {
    const values = series[index];
    setText(chart.parentElement.querySelector("output"), values.at(-1)?.toFixed(2) ?? "");
    await Plotly.react(chart, [{ x: slots, y: values, mode: "lines", line: { color: BLUE, width: 1.2 } }], {
      uirevision: "kept", font: FONT, margin: { l: 40, r: 8, t: 4, b: 26 },
      xaxis: { showgrid: false, zeroline: false, tickformat: ",d" }, yaxis: { rangemode: "tozero", gridcolor: "#eef1f5" },
    }, CONFIG);
    await new Promise((resolve) => setTimeout(resolve)); // lets clicks and scrolling in
  }
}
