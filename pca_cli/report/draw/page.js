// Draws the charts of charts/chart.py. Users' text goes through textContent or, for plotly, through safe().
"use strict";

const SYMBOLS = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "x", "star"];
const SHAPES = [...SYMBOLS, ...SYMBOLS.map((name) => `${name}-open`), "hexagon"];
const SIGNS = [..."●■▲◆▼✚✖★○□△◇▽✛✕☆⬢"];
const DASHES = ["solid", "dash", "dot", "dashdot"];
const MOST_FOUND = 8;

const byId = (id) => document.getElementById(id);
const safe = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const figure = (value) => (Number.isNaN(value) ? "missing" : String(Number(value.toPrecision(4))));

const data = (() => {
  const [packed, body] = JSON.parse(byId("data").textContent);
  const unpack = (text) => {
    const binary = atob(text);
    const bytes = new Uint8Array(binary.length);
    for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
    return Array.from(new Float64Array(bytes.buffer));
  };
  const arrays = [];
  const revive = (holder) => {
    if (Array.isArray(holder) && holder.every((item) => typeof item !== "object")) return;
    for (const [key, value] of Object.entries(holder)) {
      if (value === null || typeof value !== "object") continue;
      if ("array" in value) holder[key] = arrays[value.array] ??= unpack(packed[value.array]);
      else revive(value);
    }
  };
  revive(body);
  return body;
})();
const { rows, columns } = data;
const state = { pair: data.pair, key: rows?.keys[rows.color], hidden: new Set(), rows: [], columns: [] };

function add(parent, tag, text = "") {
  const made = parent instanceof SVGElement || tag === "svg"
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  made.textContent = text;
  return parent.appendChild(made);
}

function setAll(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function describe(i) {
  const name = rows.names[i];
  const cells = rows.texts.filter(([, cells]) => cells[i] && cells[i] !== name);
  const lines = cells.map(([title, cells]) => `${title || "column 1"}: ${cells[i]}`);
  if (state.key && !state.key.groups.length && !rows.texts.some(([title]) => title === state.key.title)) {
    lines.push(`${state.key.title}: ${figure(state.key.values[i])}`);
  }
  return [name, ...(rows.places[i] === name ? [] : [rows.places[i]]), ...lines];
}

// One trace, so that the groups keep their mixed order and none paints over another.
function rowsTrace([x, y]) {
  const { key } = state;
  const grouped = key?.groups.length > 0;
  const shown = [...x.keys()].filter((i) => !(grouped && state.hidden.has(key.values[i])));
  const pick = (value) => shown.map(value);
  const shape = rows.shape ?? (grouped ? key : null);
  const marker = { size: x.length > 1500 ? 5 : 8, color: data.colours[0], opacity: x.length > 1500 ? 0.6 : 0.85 };
  if (shape) marker.symbol = pick((i) => SHAPES[shape.values[i]]);
  if (key) marker.color = pick((i) => (grouped ? data.colours[key.values[i]] : key.values[i]));
  if (key && !grouped) Object.assign(marker, { colorscale: "Viridis", colorbar: { thickness: 10, outlinewidth: 0 } });
  const hovertext = pick((i) => describe(i).map(safe).join("<br>"));
  return { x: pick((i) => x[i]), y: pick((i) => y[i]), mode: "markers", marker, hovertext, hoverinfo: "x+y+text" };
}

function markTrace({ kind, x, y, colour, labels, name, dash }, origin) {
  const trace = { x, y, name: safe(name), showlegend: name !== "", marker: { color: colour }, hoverinfo: "x+y" };
  const line = { color: colour, dash: DASHES[dash], width: 1.5 };
  if (kind === "bars" || kind === "across") return { ...trace, type: "bar", orientation: kind === "bars" ? "v" : "h" };
  if (kind === "trend") return { ...trace, mode: "lines+markers", line };
  if (kind === "line") return { ...trace, mode: "lines", line, hoverinfo: name ? "x+y" : "skip" };
  if (kind === "arrows") {
    const spokes = (tips, side) => tips.flatMap((tip) => [origin[side], tip, null]);
    const marker = { color: colour, symbol: "arrow", angleref: "previous", size: x.flatMap(() => [0, 9, 0]) };
    return { x: spokes(x, 0), y: spokes(y, 1), mode: "lines+markers", line, marker, hoverinfo: "skip" };
  }
  const marker = { color: colour, symbol: "diamond-tall", size: 9, opacity: kind === "dots" ? 1 : 0 };
  const hoverinfo = kind === "dots" && labels.length ? "text" : "skip";
  return { x, y, mode: "markers", marker, hovertext: labels.map(safe), hoverinfo };
}

function gridTrace(chart) {
  const width = chart.x.ticks.length;
  const z = chart.y.ticks.map((_, i) => chart.grid.slice(i * width, (i + 1) * width));
  const colorscale = [[0, "#2166ac"], [0.5, "#f7f7f7"], [1, "#b2182b"]];
  const colorbar = { thickness: 10, outlinewidth: 0 };
  return { type: "heatmap", z, zmid: 0, colorscale, colorbar, hovertemplate: "%{z:.3f}<extra></extra>" };
}

function ruler(chart, side) {
  const [{ title, ticks, scale }, zeroline] = [chart[side], chart.origin !== null];
  const made = { title: { text: safe(title), standoff: 6 }, automargin: ticks.length > 0, zeroline, zerolinecolor: "#ccc" };
  Object.assign(made, { showgrid: false, showline: true, linecolor: "#888", ticks: "outside" });
  if (ticks.length) Object.assign(made, { tickvals: [...ticks.keys()], ticktext: ticks.map(safe) });
  if (scale === "percent") Object.assign(made, { tickformat: ".0%", hoverformat: ".1%", range: [0, 1.03] });
  if (scale === "count" && chart.marks.every((mark) => Math.max(...mark[side]) < 10)) made.dtick = 1;
  if (scale === "log") Object.assign(made, { minorloglabels: "complete", nticks: 6, tickformat: "~g" });
  return { ...made, type: scale === "log" ? "log" : "linear" };
}

// What was searched for, as a mark on this chart.
function foundMark(name, chart) {
  const [found, names] = chart.rows ? [state.rows, rows.names] : name === "circle" ? [state.columns, columns.names] : [[]];
  const along = (side) => found.map((i) => (chart.rows ? chart.rows[side][i] : columns.percents[state.pair[side]][i] / 100));
  return { x: along(0), y: along(1), labels: found.slice(0, MOST_FOUND).map((i) => names[i]) };
}

// Each label takes the nearest free place. Zooming makes room for those that found none.
// Plotly's textposition "auto" hides a label that would cover any marker, so arrows in a cloud would have no names.
function placeLabels(plot, marks) {
  const { xaxis, yaxis } = plot._fullLayout;
  const [layer, taken, seen] = [plot.nextSibling, [], new Set()];
  const ways = [[1, 0], [0, -1], [0, 1], [1, -1], [1, 1], [-1, -1], [-1, 1], [-1, 0]];
  const inside = (axis, at, half) => at - half >= axis._offset && at + half <= axis._offset + axis._length;
  const pen = Object.assign(document.createElement("canvas").getContext("2d"), { font: "11px system-ui, sans-serif" });
  const pixel = (mark, i) => [xaxis._offset + xaxis.d2p(mark.x[i]), yaxis._offset + yaxis.d2p(mark.y[i])];
  const named = marks.flatMap((mark) => mark.labels.map((_, i) => pixel(mark, i)));
  layer.replaceChildren();
  for (const mark of marks) {
    mark.labels.forEach((label, i) => {
      const [x, y] = pixel(mark, i);
      if (!inside(xaxis, x, 0) || !inside(yaxis, y, 0) || seen.has(`${label}${Math.round(x / 9)}`)) return;
      const half = pen.measureText(label).width / 2 + 2;
      const outward = x < xaxis._offset + xaxis._length / 2 ? -1 : 1;
      const spot = [6, 18, 32]
        .flatMap((gap) => ways.map(([a, b]) => [a * outward, b]).map(([a, b]) => ({ gap, a, b, half, x: x + a * (gap + half), y: y + b * (gap + 7) })))
        .find((box) => inside(xaxis, box.x, half) && inside(yaxis, box.y, 7)
          && named.every(([a, b]) => Math.abs(a - box.x) > half || Math.abs(b - box.y) > 8)
          && taken.every((other) => Math.abs(other.x - box.x) > other.half + half || Math.abs(other.y - box.y) > 14));
      if (!spot) return;
      taken.push(spot);
      seen.add(`${label}${Math.round(x / 9)}`);
      if (spot.gap > 6) setAll(add(layer, "line"), { x1: x, y1: y, x2: x + spot.a * spot.gap, y2: y + spot.b * spot.gap });
      setAll(add(layer, "text", label), { x: spot.x, y: spot.y + 4, "text-anchor": "middle" });
    });
  }
}

async function draw(name) {
  const chart = data.turned[name]?.[state.pair] ?? data.charts[name];
  const [heading, note, plot] = byId(name).children;
  const found = foundMark(name, chart);
  const ring = { symbol: "circle-open", size: 16, color: "#000", line: { width: 2 } };
  const traces = [
    ...(chart.rows ? [rowsTrace(chart.rows)] : []),
    ...(chart.grid ? [gridTrace(chart)] : []),
    ...chart.marks.map((mark) => markTrace(mark, chart.origin)),
    ...(found.x.length ? [{ name: "found", x: found.x, y: found.y, mode: "markers", marker: ring, hoverinfo: "skip" }] : []),
  ].map((trace) => ({ showlegend: false, ...trace }));
  const layout = {
    xaxis: ruler(chart, "x"),
    yaxis: ruler(chart, "y"),
    margin: { l: 62, r: 10, t: chart.marks.some((mark) => mark.name) ? 56 : 24, b: 48 },
    font: { family: "system-ui, sans-serif", color: "#222" },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hovermode: "closest",
    hoverlabel: { bgcolor: "#fff", align: "left" },
    barmode: "overlay",
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger must still scroll the page
    uirevision: String(state.pair),
  };
  if (chart.equal) layout.yaxis.scaleanchor = "x";
  if (chart.y.ticks.length) layout.yaxis.autorange = "reversed";
  [heading.textContent, note.textContent] = [chart.title, chart.note];
  setAll(plot, { role: "img", "aria-label": [chart.title, chart.x.title, chart.y.title].filter(Boolean).join("; ") });
  const modeBarButtons = [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "resetScale2d"]];
  await Plotly.react(plot, traces, layout, { responsive: true, displaylogo: false, modeBarButtons });
  const relabel = () => placeLabels(plot, [found, ...chart.marks]);
  plot.removeAllListeners("plotly_afterplot");
  plot.on("plotly_afterplot", relabel);
  relabel();
}

// A chart at a time, so that the first shows at once and the controls stay alive.
let turn = 0;
async function redraw() {
  const mine = ++turn;
  setAll(byId("charts"), { "aria-busy": true });
  for (const [name, chart] of Object.entries(data.charts)) {
    if (mine !== turn) return;
    if (chart.rows || name in data.turned || !byId(name).querySelector(".plot").data) await draw(name);
    await new Promise((resume) => requestAnimationFrame(() => setTimeout(resume)));
  }
  if (mine === turn) setAll(byId("charts"), { "aria-busy": false });
}

function legend() {
  const box = byId("legend");
  box.replaceChildren();
  state.hidden.clear();
  for (const key of [state.key, rows.shape].filter((key) => key?.groups.length)) {
    add(box, "span", `${key.title}:`);
    key.groups.forEach((group, code) => {
      const colours = key !== rows.shape;
      const entry = add(box, colours ? "button" : "span");
      const sign = setAll(add(entry, "span", SIGNS[colours && rows.shape ? 0 : code]), { "aria-hidden": true });
      entry.append(` ${group}`);
      if (!colours) return;
      sign.style.color = data.colours[code];
      setAll(entry, { "aria-pressed": true }).onclick = () => {
        if (!state.hidden.delete(code)) state.hidden.add(code);
        setAll(entry, { "aria-pressed": !state.hidden.has(code) });
        redraw();
      };
    });
  }
}

function search() {
  const query = byId("find").value.trim().toLowerCase();
  const matching = (lists) => {
    const where = (test) => [...lists[0].keys()].filter((i) => lists.some((list) => test(list[i].toLowerCase())));
    const exact = query ? where((text) => text === query) : [];
    return exact.length || !query ? exact : where((text) => text.includes(query));
  };
  const [box, [i, j]] = [byId("found"), state.pair];
  const inRows = rows ? matching([rows.names, rows.places, ...rows.texts.map(([, cells]) => cells)]) : [];
  const inColumns = matching([columns.names]);
  [state.rows, state.columns] = [inRows.slice(0, 200), inColumns.slice(0, 200)];
  box.replaceChildren();
  if (!query) return;
  const count = (found, noun, held, all) => `${found.length.toLocaleString("en")} ${noun}${found.length === 1 ? "" : "s"}`
    + (held < all ? ` among the ${held.toLocaleString("en")} in this page` : "");
  const counts = rows ? [count(inRows, "row", rows.names.length, rows.count)] : [];
  add(box, "p", `Found ${[...counts, count(inColumns, "column", columns.names.length, columns.count)].join(" and ")}.`);
  for (const c of inColumns.slice(0, MOST_FOUND)) {
    const [a, b] = [i, j].map((axis) => `${(columns.percents[axis][c] / 100).toFixed(2)} with ${data.axes[axis]}`);
    add(box, "p", `Column ${columns.names[c]}: correlation ${a}, ${b}`);
  }
  const scores = data.turned.scores?.[state.pair]?.rows ?? [];
  for (const r of inRows.slice(0, MOST_FOUND)) {
    add(box, "p", [...describe(r), ...scores.map((each, side) => `${data.axes[state.pair[side]]}: ${figure(each[r])}`)].join("; "));
  }
}

function offer(id, names, chosen, change) {
  const select = byId(id);
  names.forEach((name) => add(select, "option", name));
  select.selectedIndex = chosen;
  select.parentNode.hidden = false;
  select.onchange = () => {
    change(select.selectedIndex);
    search();
    redraw();
  };
}

for (const name of Object.keys(data.charts)) {
  const section = setAll(add(byId("charts"), "section"), { id: name });
  add(section, "h2");
  for (const [tag, kind] of [["p", "note"], ["div", "plot"], ["svg", "labels"]]) setAll(add(section, tag), { class: kind });
}
if (Object.keys(data.turned).length) {
  ["across", "up"].forEach((id, side, ids) => offer(id, data.axes, state.pair[side], (axis) => {
    if (axis === state.pair[1 - side]) byId(ids[1 - side]).selectedIndex = state.pair[1 - side] = state.pair[side];
    state.pair[side] = axis;
  }));
}
if (rows) {
  offer("colour", ["(none)", ...rows.keys.map((key) => key.title)], rows.color + 1, (choice) => {
    state.key = rows.keys[choice - 1];
    legend();
  });
  legend();
}
if (columns) {
  byId("find").parentNode.hidden = false;
  byId("find").oninput = () => {
    search();
    redraw();
  };
}
redraw();
