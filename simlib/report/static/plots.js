// The risk curves and the bars. Each function returns a heading, and Plotly's traces and layout.

const GRID = "#e8ebee";
const QUIET = "#59636e";

function axis(title, more = {}) {
  const text = { text: title, standoff: 6 };
  return { title: text, gridcolor: GRID, zeroline: false, automargin: true, fixedrange: true, ...more };
}

function layout(more) {
  return {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#1d2125" },
    margin: { l: 44, r: 10, t: 8, b: 36 },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", font: { size: 11 } },
    hovermode: "closest",
    hoverlabel: { bgcolor: "#fff", font: { color: "#1d2125" } },
    dragmode: false,
    ...more,
  };
}

// A heavy-tailed cell is drawn at its median.
function height(estimate) {
  if (!estimate) return null;
  return estimate.heavy ? estimate.median : estimate.value;
}

// Reliable values set the scale, so that wild ones do not flatten the rest.
function riskScale(estimates) {
  const known = estimates.filter((estimate) => height(estimate) !== null);
  const sound = known.filter((estimate) => !estimate.heavy).map(height);
  const values = known.map(height).sort((a, b) => a - b);
  if (!values.length) return { low: 0, high: 1 };
  const low = Math.min(0, values[0]);
  const middle = Math.max(values[Math.floor(values.length / 2)], 0) || values.at(-1);
  const wanted = Math.max(6 * middle, Math.min(Math.max(...sound), 12 * middle));
  const high = Math.min(values.at(-1), wanted);
  return { low, high: high > low ? high : low + 1 };
}

// Numbers keep their distances, on a logarithmic scale if they span decades. Words are evenly spaced.
function horizontal(control) {
  const numbers = control.levels.map(Number);
  const { length } = numbers;
  const spread = numbers.at(-1) / numbers[0];
  const even = numbers[1] - numbers[0] === numbers.at(-1) - numbers.at(-2);
  const numeric = numbers.every(Number.isFinite) && control.name !== "model";
  const log = numeric && numbers[0] > 0 && spread >= 20 && !even;
  const spaced = !numeric || (numbers[0] === 0 && numbers.at(-1) / numbers[1] >= 100 && !even);
  const x = spaced ? numbers.map((_, index) => index) : numbers;
  const kept = (_, index) => index % Math.ceil(length / (spaced ? 7 : 9)) === 0;
  const ticks = { tickvals: x.filter(kept), ticktext: control.texts.filter(kept).map((text) => label(text, 14)) };
  const ticked = spaced || log || length <= 9;
  return { x, axis: axis(label(control.label), { type: log ? "log" : "linear", showgrid: false, ...(ticked && ticks) }) };
}

function riskPlot(design, position) {
  const control = design.axis(position);
  const path = design.path(position);
  const curves = design.quantities
    .filter(({ plot }) => plot === "curve")
    .map((quantity) => ({ quantity, estimates: path.map((place) => design.estimate(place, quantity)) }))
    .filter(({ estimates }) => estimates.some((estimate) => height(estimate) !== null));
  const { low, high } = riskScale(curves.flatMap(({ estimates }) => estimates));
  const { x, axis: xaxis } = horizontal(control);
  const here = position[control.index];
  const traces = curves.map(({ quantity, estimates }, order) => ({
    name: label(quantity.words.replace(/ risk$/, "")),
    x,
    y: estimates.map((estimate) => (height(estimate) === null ? null : Math.min(height(estimate), high))),
    mode: "lines+markers",
    line: { color: quantity.colour, width: quantity.name === "true_risk" ? 2.5 : 1.3 },
    zorder: -order,
    marker: {
      size: estimates.map((estimate, level) => (level === here ? 12 : estimate?.heavy || height(estimate) > high ? 8 : 4)),
      symbol: estimates.map((estimate) => `${height(estimate) > high ? "triangle-up" : "circle"}${estimate?.heavy ? "-open" : ""}`),
      opacity: 1,
    },
    error_y: {
      array: estimates.map((estimate) => (estimate && !estimate.heavy && estimate.value <= high ? 1.96 * estimate.mcse : 0)),
      width: 0,
      thickness: 1,
      color: quantity.colour,
    },
    hoverinfo: "text",
    hovertext: estimates.map((estimate, level) =>
      estimate ? `${label(control.label)} = ${label(control.texts[level])}<br>${label(quantity.words)}: ${describe(estimate)}` : ""),
  }));
  const marker = { type: "line", x0: x[here], x1: x[here], yref: "paper", y0: 0, y1: 1, layer: "below", line: { color: "#c3cad1", width: 2 } };
  const margin = 0.06 * (high - low);
  const all = curves.flatMap(({ estimates }) => estimates);
  const marks = [all.some((e) => e?.heavy) && "hollow: a median", all.some((e) => height(e) > high) && "▲ off the scale"].filter(Boolean);
  return {
    heading: `Risk against ${control.label}${marks.length ? ` (${marks.join("; ")})` : ""}`,
    traces,
    layout: layout({ xaxis, yaxis: axis("Risk", { range: [low - margin, high + margin] }), shapes: [marker], showlegend: true }),
  };
}

function partsPlot(design, position) {
  const path = design.path(position);
  const along = (quantity) => path.map((place) => design.estimate(place, quantity)).filter((e) => e && e.value !== null);
  const parts = design.quantities.filter((quantity) => quantity.plot === "bar" && along(quantity).length);
  if (!parts.length) return null;
  // One scale for the whole path, so that the bars move and the axis does not.
  const sound = parts.flatMap(along).filter(({ heavy }) => !heavy).map(({ value }) => value);
  const risks = along(design.quantities[0]).map(height).filter((value) => value !== null);
  const typical = risks.sort((a, b) => a - b)[Math.floor(risks.length / 2)];
  const high = Math.min(Math.max(0, ...sound) || Infinity, typical > 0 ? 8 * typical : Infinity);
  const top = Number.isFinite(high) ? high : 1;
  const estimates = parts.map((quantity) => design.estimate(position, quantity) ?? { value: null });
  const low = Math.max(Math.min(0, ...sound), -3 * top);
  const text = ({ value, heavy }) => (heavy ? "heavy-tailed" : `${value > top ? "▲ " : ""}${formatNumber(value, 3)}`);
  const bars = {
    type: "bar",
    x: parts.map(({ words }) => words),
    y: estimates.map(({ value }) => (value === null ? null : Math.max(low, Math.min(value, top)))),
    marker: { color: parts.map(({ colour }) => colour), pattern: { shape: estimates.map(({ heavy }) => (heavy ? "/" : "")) } },
    error_y: { array: estimates.map((e) => (e.heavy || e.value > top ? 0 : 1.96 * e.mcse)), width: 0, color: "#1d2125" },
    text: estimates.map(text),
    textposition: "outside",
    cliponaxis: false,
    hoverinfo: "text",
    hovertext: estimates.map((estimate, index) => `${parts[index].words}: ${describe(estimate)}`),
  };
  const yaxis = axis("Risk", { range: [low < -0.02 * top ? low - 0.15 * top : 0, 1.15 * top], zeroline: true, zerolinecolor: QUIET });
  return { heading: "What the risk is made of", traces: [bars], layout: layout({ xaxis: axis("", { type: "category" }), yaxis, bargap: 0.45 }) };
}
