// The page's data, and ways to make elements and to write numbers. Text enters the page only as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

// An attribute whose name starts with "on" is a listener, and one that is false or undefined is left out.
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== undefined && value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child || child === 0) element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const refill = (element, ...children) => element.replaceChildren() ?? filled(element, {}, children);

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const greatest = (values, least = 0) => values.reduce((a, b) => Math.max(a, b), least);
const leastBy = (values, key) => values.reduce((a, b) => (key(b) < key(a) ? b : a));

// Text in pictures. A picture is never scaled, so a size here is the size on the screen.

const SMALLEST_TYPE = 11;
const MOST_SQUEEZED = 0.72;
const FONT = getComputedStyle(document.body).fontFamily;
const ruler = document.createElement("canvas").getContext("2d");
const measured = new Map();

function textWidth(text, size, weight = 400) {
  const key = `${weight} ${text}`;
  if (!measured.has(key)) {
    ruler.font = `${weight} 100px ${FONT}`;
    measured.set(key, ruler.measureText(text).width / 100);
  }
  return measured.get(key) * size;
}

function shortened(text, size, room) {
  if (textWidth(text, size) <= room) return text;
  const letters = [...text].slice(0, Math.ceil(room / 2));
  while (letters.length > 1 && textWidth(`${letters.join("")}…`, size) > room) letters.pop();
  return `${letters.join("")}…`;
}

// Narrows the letters a little before it cuts any.
function squeezeInto(element, text, size, room) {
  element.textContent = shortened(text, size, room / MOST_SQUEEZED);
  if (textWidth(element.textContent, size) <= room) return element.removeAttribute("textLength");
  filled(element, { textLength: room, lengthAdjust: "spacingAndGlyphs" }, []);
}

// Words or ticks under a picture, one every `step` pixels. They slant if they would otherwise collide.
class Captions {
  constructor(texts, step, size) {
    const widest = Math.min(greatest(texts.map((text) => textWidth(text, size))), 7 * size);
    const collide = texts.some((text, k) => k && textWidth(text + texts[k - 1], size) / 2 + 5 > step);
    this.size = size;
    this.angle = !collide ? 0 : step >= 1.9 * size ? 45 : step >= 1.45 * size ? 65 : 90;
    const radians = (this.angle * Math.PI) / 180;
    this.height = 1.5 * size + widest * Math.sin(radians);
    this.overhang = (k) => Math.min(textWidth(texts[k] ?? "", size), this.angle ? widest : Infinity) * (this.angle ? Math.cos(radians) : 0.5);
  }

  make(text, x, top, classes) {
    const transform = `translate(${x} ${top + this.size * (this.angle ? 0.4 : 0.7)}) rotate(${-this.angle})`;
    const attributes = { class: `${classes}${this.angle ? " ends-here" : ""}`, transform, "font-size": this.size };
    return svg("text", attributes, this.angle ? shortened(text, this.size, 7 * this.size) : text);
  }
}

// Cells. Those of the triangle come first, and are numbered by their spans.

const cellOf = (start, end) => start * (data.length + 1) + end;
const spanOf = (cell) => [Math.floor(cell / (data.length + 1)), cell % (data.length + 1)];
const isSpan = (cell) => cell < (data.length + 1) ** 2;
const shade = (colour, share) => `color-mix(in oklab, var(--${colour}) ${Math.round(8 + 92 * share)}%, white)`;

// Names a word of an input that is only a length, as its heat maps do: arcs count from 1, and all else lies between positions.
const unnamedWord = (end) => (data.marks?.arcs.length ? String(end) : `${end - 1}:${end}`);

// The part that says what an item is may be cut short. The part that says where is always shown.
const shortItem = ([what, where], title = what + where) =>
  html("span", { class: "item", title }, html("span", {}, what), html("span", {}, where));

const legend = (keys) => Object.entries(keys).map(([name, text]) => html("span", {}, html("i", { class: name }), text));

// Numbers.

const count = (n) => n.toLocaleString("en");
const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

// An item that one parse can use twice has an expected count, which is no percentage once it passes 1.
function shareText(share, places = 1) {
  if (share > 1.0005) return `${Number(share.toPrecision(places ? 4 : 2))}×`;
  const least = 10 ** -places;
  return share > 0 && 100 * share < least ? `<${least}%` : `${(100 * Math.min(1, share)).toFixed(places)}%`;
}

// From a natural log, since the weight itself may be past the range of a float.
function weightText(value) {
  const log = Number(value);
  if (!Number.isFinite(log)) return log > 0 ? "∞" : "0";
  if (Math.abs(log) < 7) return String(Number(Math.exp(log).toPrecision(3)));
  const exponent = Math.floor(log / Math.LN10);
  const [digits, carry] = Math.exp(log - exponent * Math.LN10).toExponential(2).split("e");
  return `${digits}e${exponent + Number(carry)}`;
}

const isLess = (log, other) => Number(log) < Number(other) - 1e-6; // by more than the page's rounding
const chartedRun = data.agenda.runs[data.charted]; // the search whose order and beam made the chart
const keptTotal = Number(data.chart.total);
const hasPosterior = Number.isFinite(keptTotal);
