// Draws the report. The model's names reach the page only as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const plan = JSON.parse(byId("data").textContent);
const { rows, ranges } = plan;
const steps = rows.filter((row) => "kernel" in row);
const isProfiled = steps.some((step) => "ms" in step);
const isWide = matchMedia("(min-width: 1001px)").matches;
const totalMs = rows.reduce((sum, row) => sum + (row.ms ?? 0), 0);
const longestMs = rows.reduce((most, row) => Math.max(most, row.ms ?? 0), 1e-9);

const ROW_HEIGHT = 24;
const CHART_MARGIN = { left: 64, top: 10, bottom: 20 };
// Okabe and Ito's colours, which colour-blind readers can tell apart, less the reorders' red.
const PALETTE = ["#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#b5a900"];
const GREY = "#8b949e";
let chosen = 0;
/** The main op to which the list is narrowed, or null. */
let chosenOp = null;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children) node.append(child);
  return node;
}
const html = (tag, attributes, children = []) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, children = []) =>
  fill(document.createElementNS(byId("graph").namespaceURI, tag), attributes, children);
const cell = (kind, text, style = "") => html("span", { class: kind, title: text, style }, [text]);

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const msText = (ms) => `${ms.toFixed(ms < 10 ? 3 : 1)} ms`;
const shareText = (ms) => `${((100 * ms) / (totalMs || 1)).toFixed(1)}%`;
const sizeText = (bytes) =>
  bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

// Layouts

/** A slice of a larger tensor has that tensor's layout, and row-major order is one at any rank. */
function layoutOf(range) {
  const name = range.layout.replace(" strided", "");
  return name === "scalar" || "abcdefghijklmnop".startsWith(name) ? "row-major" : name;
}
const layouts = [...new Set(ranges.map(layoutOf))];
const colourOfLayout = (layout) => PALETTE[layouts.indexOf(layout)] ?? GREY;
const colourOf = (range) => colourOfLayout(layoutOf(range));

const rowColours = rows.map(() => GREY);
for (const range of ranges) {
  for (const writer of range.writers) rowColours[writer] = colourOf(range);
}

// The header and the totals

function drawVariants() {
  byId("variants").hidden = plan.variants.length < 2;
  byId("variants-caption").textContent =
    `${counted(plan.variants.length, "variant")}; this page shows ${plan.variant}`;
  const line = (tag, texts, kind = "") => html("tr", { class: kind }, texts.map((text) => html(tag, {}, [text])));
  const figures = (variant) => [
    variant.name, sizeText(variant.l2_bytes), variant.steps, variant.merges, variant.reorders,
    sizeText(variant.arena_bytes), sizeText(variant.bytes_packed_at_load),
  ];
  byId("variant-figures").append(
    line("th", ["Variant", "L2", "Steps", "Merges", "Reorders", "Arena", "Packs at load"]),
    ...plan.variants.map((variant) => line("td", figures(variant), variant.name === plan.variant ? "shown" : "")),
  );
}

function drawHeader() {
  drawVariants();
  const reorders = steps.filter((step) => step.kind === "reorder");
  document.title = byId("title").textContent = plan.title;
  byId("summary").textContent =
    `Entry ${plan.entry}: ${counted(steps.length, "step")}, ${counted(reorders.length, "reorder")}; ` +
    `weights ${sizeText(plan.weightBytes)}; ${plan.needs}`;
  byId("profiled").hidden = byId("sorting").hidden = !isProfiled;
  const [time, shapes] = [msText(totalMs), plan.profiledShapes].map((text) => html("b", {}, [text]));
  if (isProfiled) byId("profiled").append(time, " in all steps, profiled at the shapes ", shapes);

  const key = (name, colour) =>
    html("span", {}, [html("i", { style: `background: ${colour}` }), name]);
  const keys = layouts.map((layout) => key(layout, colourOfLayout(layout)));
  if (reorders.length > 0) keys.push(key("reorder", "var(--alarm)"));
  fill(byId("legend"), {}, keys);
}

function drawState() {
  const bytes = plan.state.reduce((sum, variable) => sum + variable.bytes, 0);
  byId("state").hidden = plan.state.length === 0;
  byId("state-caption").textContent =
    `${counted(plan.state.length, "state variable")}, ${sizeText(bytes)}`;
  const item = ({ name, type }) => html("li", {}, [name, " ", cell("type", type)]);
  fill(byId("variables"), {}, plan.state.map(item));
}

function drawTotals() {
  byId("totals-caption").textContent = isProfiled ? "Time by op" : "Steps by op";
  const amountOf = (total) => (isProfiled ? total.ms : total.steps);
  for (const total of plan.totals) {
    const share = `--share: ${(100 * amountOf(total)) / (amountOf(plan.totals[0]) || 1)}%`;
    const button = html("button", { class: "total", "aria-pressed": false }, [
      cell("name", total.op, share),
      cell("figure", counted(total.steps, "step")),
    ]);
    if (isProfiled) button.append(cell("figure", msText(total.ms)), cell("figure", shareText(total.ms)));
    button.addEventListener("click", () => chooseOp(chosenOp === total.op ? null : total.op));
    byId("totals").append(button);
  }
}

function chooseOp(op) {
  chosenOp = op;
  plan.totals.forEach((total, index) =>
    byId("totals").children[index].setAttribute("aria-pressed", total.op === op));
  listRows();
}

// The graph: a dot for each row. A tensor that lives past the next row runs in a lane beside them.

/** For each range its lane, where 0 is the line of the dots. Short ones get the inner lanes. */
function assignLanes() {
  const lanes = [];
  const laneOf = new Map();
  const length = (range) => range.last - range.first;
  for (const range of [...ranges].sort((a, b) => length(a) - length(b))) {
    const isFree = (lane = []) =>
      lane.every((other) => other.last <= range.first || range.last <= other.first);
    let lane = 0;
    if (length(range) > 1) {
      for (lane = 1; !isFree(lanes[lane]); ) lane++;
      (lanes[lane] ??= []).push(range);
    }
    laneOf.set(range, lane);
  }
  return [laneOf, Math.max(lanes.length, 2)];
}

function drawGraph() {
  const [laneOf, laneCount] = assignLanes();
  const gap = Math.min(14, Math.min(140, innerWidth / 10) / laneCount);
  const dots = laneCount * gap;
  const half = ROW_HEIGHT / 2;
  const y = (row) => row * ROW_HEIGHT + half;

  const edges = ranges.filter((range) => range.readers.length > 0).map((range) => {
    const x = dots - laneOf.get(range) * gap;
    const last = range.readers.reduce((a, b) => Math.max(a, b));
    const turn = (row, towards) => `M${dots},${y(row)} Q${x},${y(row)} ${x},${y(row) + towards}`;
    const path = [
      `M${x},${y(range.first) + half} V${y(last) - half}`,
      ...range.writers.map((row) => turn(row, half)),
      ...range.readers.map((row) => turn(row, -half)),
    ];
    return svg("path", { d: path.join(" "), stroke: colourOf(range) });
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

function buttonFor(row, index) {
  const button = html("button", { class: `row ${row.kind}` }, [
    cell("number", `${index}`),
    cell("label", row.label, `padding-left: ${row.depth * 16}px`),
    cell("op", row.kind === "reorder" ? `reorder: ${row.op}` : row.op),
    cell("kernel", row.kernel ?? ""),
    cell("writes", (row.profiledWrites ?? row.writes ?? []).join(", ")),
  ]);
  if ("ms" in row) {
    button.append(cell("time", msText(row.ms), `--share: ${(100 * row.ms) / longestMs}%`));
  }
  button.addEventListener("click", () => choose(index));
  return button;
}
const buttons = rows.map(buttonFor);

function drawHeading() {
  const titles = { number: "", label: "Layer", op: "Ops", kernel: "Kernel", writes: "Writes" };
  if (isProfiled) titles.figure = "Time";
  fill(byId("heading"), {}, Object.entries(titles).map(([kind, title]) => cell(kind, title)));
  fill(document.body, { class: isProfiled ? "profiled" : "", style: `--row-height: ${ROW_HEIGHT}px` }, []);
}

/** Lists the rows that the search and the chosen op leave. The graph needs all, in their order. */
function listRows() {
  const wanted = byId("search").value.toLowerCase();
  const mentions = (row) =>
    [row.kind, row.op, row.label, row.kernel ?? "", ...(row.nodes ?? []), ...row.state].some(
      (text) => text.toLowerCase().includes(wanted));
  const listed = [...rows.keys()].filter(
    (index) => mentions(rows[index]) && (chosenOp === null || rows[index].mainOp === chosenOp));
  const isSorted = byId("slowest").checked;
  if (isSorted) listed.sort((a, b) => (rows[b].ms ?? -1) - (rows[a].ms ?? -1));
  byId("rows").replaceChildren();
  fill(byId("rows"), {}, listed.map((index) => buttons[index]));

  const isNarrowed = listed.length < rows.length;
  const ms = listed.reduce((sum, index) => sum + (rows[index].ms ?? 0), 0);
  const time = isProfiled ? `, ${msText(ms)}, ${shareText(ms)}` : "";
  byId("matches").textContent = isNarrowed ? counted(listed.length, "row") + time : "";
  byId("graph").toggleAttribute("hidden", isNarrowed || isSorted);
}

/** The plan's shapes, each with the profiled one if it is a range. */
const shapesOf = (planned, profiled) =>
  planned?.map((shape, index) =>
    profiled && profiled[index] !== shape ? `${profiled[index]}, of ${shape}` : shape);

/** Lets a long name break after its slashes. */
const breakable = (name) => name.split(/(?<=\/)/).flatMap((piece) => [piece, html("wbr", {})]);

function choose(index) {
  buttons[chosen].classList.remove("chosen");
  buttons[index].classList.add("chosen");
  chosen = index;
  const row = rows[index];
  const sections = {
    Ops: row.kernel && [row.op.replaceAll("+", " + ")],
    "Why it reorders": row.reason && [row.reason],
    Kernel: row.kernel && [row.kernel],
    Precision: row.precision && [row.precision],
    "Own error": row.error > 0 && [`about ${row.error.toFixed(4)} of its result's RMS`],
    Time: row.ms > 0 && [`${msText(row.ms)}, ${shareText(row.ms)}, ${row.gflops.toFixed(1)} GFLOP/s`],
    Reads: shapesOf(row.reads, row.profiledReads),
    [row.kernel ? "Writes" : "Type"]: shapesOf(row.writes, row.profiledWrites),
    State: row.state,
    Weights: row.weights,
    Layers: row.layers?.length > 1 && row.layers,
    "Source nodes": row.nodes,
  };
  const details = byId("details");
  const close = html("button", { id: "close", "aria-label": "Close" }, ["\u00d7"]);
  close.addEventListener("click", () => (details.hidden = true));
  details.hidden = false;
  details.replaceChildren(close, html("h2", {}, [`${index}. ${row.label || row.op}`]));
  for (const [name, items] of Object.entries(sections)) {
    if (!items?.length) continue;
    const list = html("ul", {}, items.map((item) => html("li", {}, breakable(item))));
    details.append(html("h3", {}, [name]), list);
  }
  for (const cursor of document.querySelectorAll(".cursor")) {
    cursor.setAttribute("x", CHART_MARGIN.left + index * cursor.getAttribute("width"));
  }
}

function reveal(index) {
  if (!buttons[index].isConnected) {
    byId("search").value = "";
    chooseOp(null);
  }
  choose(index);
  buttons[index].scrollIntoView({ block: "nearest" });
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
  chart.classList.toggle("dense", rowWidth < 4);
  chart.setAttribute("height", above + height + bottom);
  for (const value of [0, top / 2, top]) {
    const place = { x: left - 6, y: y(value) + 4, "text-anchor": "end" };
    chart.append(level("grid", value), svg("text", place, [label(value)]));
  }
  for (let row = 0; row < rows.length; row += Math.ceil(rows.length / Math.max(right / 70, 1))) {
    chart.append(svg("text", { x: x(row + 0.5), y: y(0) + 14, "text-anchor": "middle" }, [row]));
  }
  for (const { first, last, low, high, colour, note } of blocks) {
    const size = { width: x(last + 1) - x(first), height: Math.max(y(low) - y(high), 1) };
    const block = svg("rect", { class: "block", x: x(first), y: y(high), ...size, fill: colour });
    block.append(svg("title", {}, [`${first} ${rows[first].label}: ${note}`]));
    block.addEventListener("click", () => reveal(first));
    chart.append(block);
  }
  if (bound) chart.append(level("bound", bound));
  chart.append(svg("rect", { class: "cursor", x: x(chosen), y: above, width: rowWidth, height }));
}

function drawArena() {
  byId("arena-caption").textContent =
    `Arena by step and offset: ${sizeText(plan.arenaBytes)} ` +
    `(dashed: the peak of live bytes, ${sizeText(plan.arenaLowerBoundBytes)})` +
    (plan.heapBytes ? `, and a heap of strings of ${sizeText(plan.heapBytes)}` : "");
  drawChart(byId("arena"), {
    height: isProfiled ? 80 : 170,
    top: plan.arenaBytes || 1,
    bound: plan.arenaLowerBoundBytes,
    label: sizeText,
    blocks: ranges.filter((range) => range.inArena).map((range) => ({
      ...range,
      low: range.offset,
      high: range.offset + range.bytes,
      colour: colourOf(range),
      note: `${sizeText(range.bytes)} at offset ${range.offset}, until ${range.last}`,
    })),
  });
}

function drawTimes() {
  byId("profile").hidden = false;
  byId("times-caption").textContent = "Time by step";
  const bar = (row, index) => ({
    first: index,
    last: index,
    low: 0,
    high: row.ms,
    colour: row.kind === "reorder" ? "var(--alarm)" : rowColours[index],
    note: msText(row.ms),
  });
  drawChart(byId("times"), {
    height: 60,
    top: longestMs,
    label: msText,
    blocks: rows.flatMap((row, index) => ("ms" in row ? [bar(row, index)] : [])),
  });
}

function drawCharts() {
  drawArena();
  if (isProfiled) drawTimes();
}

// On a narrow screen the overview starts folded and the details closed, to leave room for steps.
for (const panel of document.querySelectorAll("#overview details")) {
  panel.open = isWide;
  panel.addEventListener("toggle", drawCharts);
}
drawHeader();
drawState();
drawTotals();
drawGraph();
drawHeading();
listRows();
drawCharts();
if (isWide && steps.length > 0) {
  choose(rows.indexOf(steps.find((step) => step.ms === longestMs) ?? steps[0]));
}
byId("search").addEventListener("input", listRows);
byId("slowest").addEventListener("change", listRows);
addEventListener("resize", drawCharts);
