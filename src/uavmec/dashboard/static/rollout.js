import { byId, fillTable, setText } from "./tables.js";

let candidate = null, drawnVersions = "", ordering = false;

// It comes after the #, which browsers send to no server, and is then taken off the address.
function token() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) {
    sessionStorage.setItem("token", given);
    history.replaceState(null, "", location.pathname);
  }
  return sessionStorage.getItem("token");
}

async function order(wish, question) {
  if (ordering || (question && !confirm(question))) return;
  ordering = true;
  setText(byId("answer"), "");
  try {
    const response = await fetch("order", {
      method: "POST",
      headers: { Authorization: `Bearer ${token()}`, "Content-Type": "application/json" },
      body: JSON.stringify({ ...wish, reason: byId("reason").value }),
    });
    if (response.ok) byId("reason").value = "";
    else setText(byId("answer"), (await response.json()).error);
  } catch {
    setText(byId("answer"), "No answer came. The history says whether it was done.");
  }
  ordering = false;
}

export function prepareOrders() {
  token();
  addEventListener("hashchange", token);
  byId("start").addEventListener("submit", (event) => {
    event.preventDefault();
    order({ action: "start", bundle: byId("bundle").value, role: byId("role").value || null, again: byId("again").checked });
  });
  for (const [id, action, verb] of [["abort", "abort", "Abort"], ["reject", "rollback", "Roll back"]]) {
    byId(id).addEventListener("click", () => {
      order({ action, role: candidate.role, version: candidate.version }, `${verb} the candidate ${candidate.version}?`);
    });
  }
}

function drawStables(versions) {
  const roles = Object.keys(versions);
  if (!byId("role").length) {
    byId("role").append(new Option("any actor", ""), ...roles.map((role) => new Option(role, role)));
    byId("role").hidden = roles.length < 2;
  }
  byId("stables").replaceChildren(...roles.map((role) => {
    const own = versions[role], waiting = own.waiting_for;
    const [line, version, button] = ["p", "strong", "button"].map((tag) => document.createElement(tag));
    const state = own.live ? "live" : `waiting for ${waiting.length > 4 ? `${waiting.length} nodes` : waiting.join(", ")}`;
    version.textContent = own.stable;
    Object.assign(button, { textContent: "Roll back", className: "order", id: `rollback-${role}` });
    button.addEventListener("click", () => order(
      { action: "rollback", role, version: own.stable },
      `Roll the ${role} actor back from ${own.stable} to ${own.earlier[0] ?? "the rule"}?`,
    ));
    line.append(`${role}: `, version, ` is stable, and ${state} `, button);
    return line;
  }));
}

function evidenceText({ evidence, cohort }) {
  const percent = (gap) => `${gap > 0 ? "+" : ""}${(100 * gap).toFixed(1)}%`;
  const gaps = Object.entries(evidence.gaps ?? {}).map(([name, gap]) => `${name} ${percent(gap)}`);
  return [
    cohort.length && `Cohort: ${cohort.length > 6 ? `${cohort.length} nodes` : cohort.join(", ")}.`,
    evidence.pairs ? `${evidence.pairs} pairs of blocks${gaps.length ? `: ${gaps.join(", ")}` : ""}.` : "No evidence yet.",
    evidence.pairs && `Excess cost: ${evidence.harm_slots.toFixed(1)} slots' worth.`,
    evidence.spoilt_pairs && `${evidence.spoilt_pairs} pairs lacked reports.`,
    evidence.pairs_set_aside && `${evidence.pairs_set_aside} were set aside, with UAVs away.`,
  ].filter(Boolean).join(" ");
}

export function drawRollout(status, isReplay) {
  document.body.classList.toggle("watching", isReplay || !status);
  if (!status) return;
  if (drawnVersions !== (drawnVersions = JSON.stringify(status.versions))) drawStables(status.versions);
  candidate = status.rollout;
  byId("candidate").hidden = !candidate;
  if (candidate) {
    setText(byId("trying"), `Trying ${candidate.role} ${candidate.version}`);
    setText(byId("evidence"), evidenceText(candidate));
    for (const stage of byId("stages").children) {
      const current = stage.textContent === candidate.stage;
      stage.ariaCurrent = current ? "step" : null;
      stage.hidden = stage.textContent === "proved" && !current;
    }
  }
  const refusals = Object.entries(status.refusals).map(([node, why]) => `${node} last refused: ${why}`);
  const troubles = [status.trouble, ...refusals.slice(0, 3)].filter(Boolean);
  fillTable(byId("history"), [
    ...troubles.map((text) => ({ kind: "watchdog", cells: ["", "", "trouble", "", text] })),
    ...status.history.toReversed().map((event) => ({
      cells: [String(event.slot), [event.role, event.version].filter(Boolean).join(" "), event.what, event.by, event.reason],
    })),
  ]);
}
