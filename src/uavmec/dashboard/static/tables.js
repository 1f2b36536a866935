// Whatever comes from the swarm is set as text, and never as markup.
export const byId = (id) => document.getElementById(id);

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function fillTable(table, rows) {
  const body = table.tBodies[0];
  while (body.rows.length > rows.length) body.deleteRow(-1);
  rows.forEach(({ cells, kind = "" }, index) => {
    const row = body.rows[index] ?? body.insertRow();
    row.className = kind;
    cells.forEach((text, column) => setText(row.cells[column] ?? row.insertCell(), text));
  });
}

export function drawNodes(about, view) {
  const counts = new Map();
  const rows = about.nodes.map((name, at) => {
    const health = view.health[at], battery = view.battery_fraction[at];
    counts.set(health, (counts.get(health) ?? 0) + 1);
    return {
      kind: health,
      rank: (health === "ok" ? 3 : 0) + (name.startsWith("uav") ? 0 : name.startsWith("terminal") ? 2 : 1),
      cells: [
        name,
        [health, view.detail[at]].filter(Boolean).join(": "),
        view.policy_version[at],
        view.queue_mb[at]?.toFixed(1) ?? "",
        battery === null ? "" : `${Math.round(100 * battery)}%`,
      ],
    };
  });
  fillTable(byId("nodes"), rows.sort((one, other) => one.rank - other.rank));
  setText(byId("tally"), [...counts].sort().map(([health, count]) => `${count} ${health}`).join(", "));
}
