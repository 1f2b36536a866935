// Asks for the swarm's state and draws it. It asks again only when it has drawn.
import { drawCharts, drawMap } from "./plots.js";
import { drawRollout, prepareOrders } from "./rollout.js";
import { byId, drawNodes, setText } from "./tables.js";

const PERIOD_MS = 250;
const player = { slot: 0, playing: true, atMs: performance.now() };
let drawn = "";

function movePlayhead(state) {
  const [first, last] = state.span, nowMs = performance.now();
  const slots = (nowMs - player.atMs) / 1000 * byId("pace").value / state.about.slot_s;
  player.slot = Math.min(Math.max(player.slot, first) + (player.playing ? slots : 0), last);
  player.atMs = nowMs;
  player.playing &&= player.slot < last;
  Object.assign(byId("playhead"), { min: first, max: last, value: player.slot });
  setText(byId("play"), player.playing ? "Pause" : "Play");
}

async function draw(state) {
  const { about, view } = state;
  byId("player").hidden = !state.replay;
  setText(byId("run"), `${about.kind} in ${about.namespace}, started with ${about.policy}`);
  setText(byId("slot"), `slot ${view.slot.toLocaleString()}${about.slots ? ` of ${about.slots.toLocaleString()}` : ""}`);
  drawNodes(about, view);
  drawRollout(state.rollout, state.replay);
  await drawMap(about, view, state.tracks);
  await drawCharts(about, state.slots, state.series);
}

async function refresh() {
  const startedMs = performance.now();
  let text = null;
  try {
    text = document.hidden ? drawn : await (await fetch(`state?slot=${Math.floor(player.slot)}`)).text();
  } catch {
    setText(byId("banner"), "Not connected: the run has ended, or its monitor has");
  }
  if (text) {
    const state = JSON.parse(text);
    setText(byId("banner"), !state.view ? "Waiting for the swarm" : state.stale ? "The ground controller is silent" : "");
    if (state.view && text !== drawn) await draw(state);
    if (state.view && state.replay) movePlayhead(state);
    drawn = text;
  }
  // A slow machine gets at least as long to rest as it took to draw.
  const tookMs = performance.now() - startedMs;
  setTimeout(refresh, Math.max(PERIOD_MS - tookMs, tookMs));
}

byId("play").addEventListener("click", () => {
  if (!player.playing && player.slot >= Number(byId("playhead").max)) player.slot = 0;
  player.playing = !player.playing;
});
byId("playhead").addEventListener("input", (event) => { player.slot = Number(event.target.value); });
prepareOrders();
refresh();
