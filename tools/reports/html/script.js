// Draws the report. The model's names reach the page only as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const plan = JSON.parse(byId("data").textContent);
const { rows, regions } = plan;
const isProfiled = rows.some((row) => "ms" in row);
const totalMs = rows.reduce((sum, row) => sum + (row.ms ?? 0), 0);
const longestMs = rows.reduce((most, row) => Math.max(most, row.ms ?? 0), 1e-9);

const ROW_HEIGHT = 24;
const CHART_MARGIN = { left: 64, top: 10, bottom: 20 };
// Okabe and Ito's colours, which colour-blind readers can tell apart, less the reorders' red.
const PALETTE = ["#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#b5a900"];
const GREY = "#8b949e";
let chosen = 0;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children) node.append(child);
  return node;
}
const html = (tag, attributes, children = []) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, children = []) =>
  fill(document.createElementNS(byId("graph").namespaceURI, tag), attributes, children);

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const msText = (ms) => `${ms.toFixed(3)} ms`;
const sizeText = (bytes) =>
  bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

// Layouts

/** A part of a larger tensor has that tensor's layout, and row-major order is one at any rank. */
function layoutOf(region) {
  const name = region.layout.replace(" strided", "");
  return name === "scalar" || "abcdefghijklmnop".startsWith(name) ? "row-major" : name;
}
const layouts = [...new Set(regions.map(layoutOf))];
const colourOfLayout = (layout) => PALETTE[layouts.indexOf(layout)] ?? GREY;
const colourOf = (region) => colourOfLayout(layoutOf(region));

const rowColours = rows.map(() => GREY);
for (const region of regions) {
  for (const writer of region.writers) rowColours[writer] = colourOf(region);
}

function drawHeader() {
  const steps = rows.filter((row) => "kernel" in row);
  const reorders = steps.filter((row) => row.kind === "reorder");
  document.title = byId("title").textContent = plan.title;
  byId("summary").textContent =
    `entry ${plan.entry}: ${counted(steps.length, "step")}, ` +
    `${counted(reorders.length, "reorder")}; ${plan.summary}`;
  const key = (name, colour) =>
    html("span", {}, [html("i", { style: `background: ${colour}` }), name]);
  const keys = layouts.map((layout) => key(layout, colourOfLayout(layout)));
  fill(byId("legend"), {}, [...keys, key("reorder", "var(--alarm)")]);
}

// The graph: a dot for each row. What does not just pass to the next row runs in a lane beside them.

/** For each region its lane, where 0 is the line of the dots. Short ones get the inner lanes. */
function assignLanes() {
  const lanes = [];
  const laneOf = new Map();
  const length = (region) => region.last - region.first;
  for (const region of [...regions].sort((a, b) => length(a) - length(b))) {
    const isFree = (lane = []) =>
      lane.every((other) => other.last <= region.first || region.last <= other.first);
    let lane = 0;
    if (length(region) > 1) {
      for (lane = 1; !isFree(lanes[lane]); ) lane++;
      (lanes[lane] ??= []).push(region);
    }
    laneOf.set(region, lane);
  }
  return [laneOf, Math.max(lanes.length, 2)];
}

function drawGraph() {
  const [laneOf, laneCount] = assignLanes();
  const gap = Math.min(14, 220 / laneCount);
  const dots = laneCount * gap;
  const half = ROW_HEIGHT / 2;
  const y = (row) => row * ROW_HEIGHT + half;

  const edges = regions.filter((region) => region.readers.length > 0).map((region) => {
    const x = dots - laneOf.get(region) * gap;
    const last = region.readers.reduce((a, b) => Math.max(a, b));
    const turn = (row, towards) => `M${dots},${y(row)} Q${x},${y(row)} ${x},${y(row) + towards}`;
    const path = [
      `M${x},${y(region.first) + half} V${y(last) - half}`,
      ...region.writers.map((row) => turn(row, half)),
      ...region.readers.map((row) => turn(row, -half)),
    ];
    return svg("path", { d: path.join(" "), stroke: colourOf(region) });
  });
  const marks = rows.map((row, index) => {
    const paint = { class: `dot ${row.kind}`, fill: rowColours[index] };
    if (row.kind === "step") return svg("circle", { ...paint, cx: dots, cy: y(index), r: 5 });
    const turned = row.kind === "reorder" ? `rotate(45 ${dots} ${y(index)})` : "";
    const box = { x: dots - 6, y: y(index) - 6, width: 12, height: 12, transform: turned };
    return svg("rect", { ...paint, ...box });
  });
  fill(byId("graph"), { width: dots + 12, height: rows.length * ROW_HEIGHT }, [...edges, ...marks]);
}

// The rows and their details

function nodesText({ nodes }) {
  return nodes.length > 1 ? `${nodes.length} nodes: ${nodes.at(-1)}` : (nodes[0] ?? "");
}

function drawRows() {
  const cell = (kind, text, style = "") => html("span", { class: kind, title: text, style }, [text]);
  const buttons = rows.map((row, index) => {
    const op = row.kind === "reorder" ? `reorder: ${row.op}` : row.op;
    const button = html("button", { class: `row ${row.kind}` }, [
      cell("number", `${index}`),
      cell("op", op, `padding-left: ${row.depth * 16}px`),
      cell("kernel", row.kernel ?? ""),
      cell("writes", (row.writes ?? []).join(", ")),
      cell("nodes", nodesText(row)),
    ]);
    if ("ms" in row) {
      button.append(cell("time", msText(row.ms), `--share: ${(100 * row.ms) / longestMs}%`));
    }
    button.addEventListener("click", () => choose(index));
    return button;
  });
  const look = { class: isProfiled ? "profiled" : "", style: `--row-height: ${ROW_HEIGHT}px` };
  fill(byId("rows"), look, buttons);
}

function choose(index) {
  byId("rows").children[chosen].classList.remove("chosen");
  byId("rows").children[index].classList.add("chosen");
  chosen = index;
  const row = rows[index];
  const share = ((100 * row.ms) / totalMs).toFixed(1);
  const sections = {
    "Why it reorders": row.reason && [row.reason],
    Kernel: row.kernel && [row.kernel],
    Precision: row.precision && [row.precision],
    "Own error": row.error > 0 && [`about ${row.error.toFixed(4)} of its result's RMS`],
    Time: row.ms > 0 && [`${msText(row.ms)}, ${share}%, ${row.gflops.toFixed(1)} GFLOP/s`],
    Reads: row.reads,
    Weights: row.weights,
    [row.kernel ? "Writes" : "Type"]: row.writes,
    "Source nodes": row.nodes,
  };
  byId("details").replaceChildren(html("h2", {}, [`${index} ${row.op}`]));
  for (const [name, items] of Object.entries(sections)) {
    if (!items?.length) continue;
    const list = html("ul", {}, items.map((item) => html("li", {}, [item])));
    byId("details").append(html("h3", {}, [name]), list);
  }
  for (const cursor of document.querySelectorAll(".cursor")) {
    cursor.setAttribute("x", CHART_MARGIN.left + index * cursor.getAttribute("width"));
  }
}

function reveal(index) {
  choose(index);
  byId("rows").children[index].scrollIntoView({ block: "nearest" });
}

function search() {
  const wanted = byId("search").value.toLowerCase();
  const matches = rows.map((row) =>
    [row.kind, row.op, row.kernel ?? "", ...row.nodes].some((text) =>
      text.toLowerCase().includes(wanted)));
  matches.forEach((isMatch, index) =>
    byId("rows").children[index].classList.toggle("unmatched", !isMatch));
  byId("matches").textContent = wanted && counted(matches.filter(Boolean).length, "row");
  if (wanted && matches.includes(true)) reveal(matches.indexOf(true));
}

// The charts, which have the rows along their x axis

/** Blocks span the rows `first` to `last` and the values `low` to `high`. */
function drawChart(chart, { height, top, label, blocks, bound }) {
  const { left, top: above, bottom } = CHART_MARGIN;
  const right = chart.getBoundingClientRect().width;
  const rowWidth = Math.max(right - left, 1) / rows.length;
  const x = (row) => left + row * rowWidth;
  const y = (value) => above + height * (1 - value / top);
  const level = (kind, value) =>
    svg("line", { class: kind, x1: left, x2: right, y1: y(value), y2: y(value) });

  chart.replaceChildren();
  chart.setAttribute("height", above + height + bottom);
  for (const value of [0, top / 2, top]) {
    const place = { x: left - 6, y: y(value) + 4, "text-anchor": "end" };
    chart.append(level("grid", value), svg("text", place, [label(value)]));
  }
  for (let row = 0; row < rows.length; row += Math.ceil(rows.length / 16)) {
    chart.append(svg("text", { x: x(row + 0.5), y: y(0) + 14, "text-anchor": "middle" }, [row]));
  }
  for (const { first, last, low, high, colour, note } of blocks) {
    const size = { width: x(last + 1) - x(first), height: Math.max(y(low) - y(high), 1) };
    const block = svg("rect", { class: "block", x: x(first), y: y(high), ...size, fill: colour });
    block.append(svg("title", {}, [`${first} ${rows[first].op}: ${note}`]));
    block.addEventListener("click", () => reveal(first));
    chart.append(block);
  }
  if (bound) chart.append(level("bound", bound));
  chart.append(svg("rect", { class: "cursor", x: x(chosen), y: above, width: rowWidth, height }));
}

function drawArena() {
  byId("arena-caption").textContent =
    `Arena, by step and offset: ${sizeText(plan.arenaBytes)}; ` +
    `the dashed line is the peak of live bytes, ${sizeText(plan.arenaLowerBoundBytes)}`;
  drawChart(byId("arena"), {
    height: 150,
    top: plan.arenaBytes || 1,
    bound: plan.arenaLowerBoundBytes,
    label: sizeText,
    blocks: regions.filter((region) => region.inArena).map((region) => ({
      ...region,
      low: region.offset,
      high: region.offset + region.bytes,
      colour: colourOf(region),
      note: `${sizeText(region.bytes)} at offset ${region.offset}, until ${region.last}`,
    })),
  });
}

function drawTimes() {
  byId("profile").hidden = false;
  byId("times-caption").textContent = `Time, by step: ${msText(totalMs)} in all`;
  const bar = (row, index) => ({
    first: index,
    last: index,
    low: 0,
    high: row.ms,
    colour: row.kind === "reorder" ? "var(--alarm)" : rowColours[index],
    note: msText(row.ms),
  });
  drawChart(byId("times"), {
    height: 70,
    top: longestMs,
    label: msText,
    blocks: rows.flatMap((row, index) => ("ms" in row ? [bar(row, index)] : [])),
  });
}

function drawCharts() {
  drawArena();
  if (isProfiled) drawTimes();
}

drawHeader();
drawGraph();
drawRows();
drawCharts();
if (rows.length > 0) choose(Math.max(rows.findIndex((row) => "kernel" in row), 0));
byId("search").addEventListener("input", search);
addEventListener("resize", drawCharts);
