// The two pictures of cells: a triangle of spans, and a grid over two of a relation's arguments.

const LEGIBLE = { step: 23.5, rise: 14 }; // the least size of a cell that holds a label
const COLOURED = { step: 12, rise: 12 }; // of a cell of a heat map, whose shade is enough
const TINY = { step: 5, rise: 4 };

// For each cell of a grid: its sheet, its row and its column.
const gridPlaces = new Map(
  data.sheets.flatMap((sheet) => (sheet.places ?? []).map(([cell, row, column]) => [cell, { sheet, row, column }])),
);
const sheetOf = (cell) => (isSpan(cell) ? data.sheets[0] : gridPlaces.get(cell).sheet);

function placeText(cell) {
  if (isSpan(cell)) return spanOf(cell).join(":");
  const { sheet, row, column } = gridPlaces.get(cell);
  const along = ({ name, ticks }, line) => name && `${name} = ${ticks[line]}`;
  return [sheet.name, along(sheet.rows, row), along(sheet.columns, column)].filter(Boolean).join(" · ");
}

// A button for each sheet, unless there is only one. Gives a function that shows which is chosen.
function sheetButtons(container, sheets, choose) {
  const buttons = sheets.map((sheet) => html("button", { onclick: () => choose(sheet) }, sheet.name));
  refill(container, sheets.length > 1 && buttons);
  return (chosen) => buttons.forEach((button, k) => button.setAttribute("aria-pressed", sheets[k] === chosen));
}

class Cells {
  // `least` is the size below which cells do not shrink, so that the picture must be panned.
  static of(sheet, room, zoom, least) {
    return sheet.places ? new Grid(sheet, room, zoom, least) : new Triangle(room, zoom, least);
  }

  // Type grows more slowly than cells do, so that zooming brings out longer labels.
  setSize(step, rise, zoom) {
    [this.step, this.rise] = [step * zoom, rise * zoom];
    this.fontSize = clamp(Math.min(rise - 6, step / 3.4), SMALLEST_TYPE, 16) * Math.sqrt(zoom);
    this.gap = Math.min(this.step, 2 * this.rise) < 40 ? 1 : 3;
    this.holdsText = this.rise >= COLOURED.rise;
    this.cells = new Map();
  }

  addCell(cell, x, y) {
    const [width, height] = [this.step - this.gap, this.rise - this.gap];
    const bar = clamp(height / 8, 2, 4); // it marks a drop, and lies below the label
    const element = svg(
      "g",
      { class: "cell", transform: `translate(${x} ${y})`, "data-cell": cell, "data-place": placeText(cell) },
      svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: this.gap + 1 }),
      svg("text", { "font-size": this.fontSize }),
      svg("title"),
      svg("path", { d: `M${-width / 3} ${(height + this.gap) / 2}h${(2 * width) / 3}v${-bar}H${-width / 3}z` }),
    );
    this.cells.set(cell, element);
    this.element.append(element);
  }

  // `share` is from 0 to 1. A number is left out where it does not fit, since part of one would mislead.
  paint(cell, { colour, share, label = "", number = "", title }) {
    const element = this.cells.get(cell);
    const [rectangle, text, tip] = element.children;
    const room = this.step - this.gap - 2;
    const fits = textWidth(number, this.fontSize) * MOST_SQUEEZED <= room;
    rectangle.style.fill = share ? shade(colour, share) : "";
    element.classList.toggle("dark", share > 0.6);
    squeezeInto(text, this.holdsText ? label || (fits ? number : "") : "", this.fontSize, room);
    tip.textContent = `${element.dataset.place}: ${title}`;
  }

  mark(name, cells) {
    const marked = new Set(cells);
    for (const [cell, element] of this.cells) element.classList.toggle(name, marked.has(cell));
  }
}

// The wider a span, the higher its cell.
class Triangle extends Cells {
  static least = data.sheets[0]?.leastWidth;

  constructor(room, zoom, least) {
    super();
    const [n, words] = [data.length, data.isLattice ? [] : data.words];
    const [rows, texts] = [n + 1 - Triangle.least, words.map((word) => word.text)];
    const [columns, size] = [n + (Triangle.least && !data.isLattice ? 0.6 : 1), n > 14 ? 12 : 15];
    const overhang = (step) => Math.max(0, new Captions(texts, step, size).overhang(0) - step * 0.8);
    const step = clamp((room.width - overhang(room.width / columns)) / columns, least.step, 110);
    const showsWords = step * zoom >= size + 1;
    const captions = new Captions(showsWords ? texts : [], step * zoom, size * Math.sqrt(zoom));
    const rise = clamp((room.height - captions.height - 20) / rows, least.rise, Math.min(44, step));
    this.setSize(step, rise, zoom);
    this.left = overhang(step) + (this.step * (columns - n)) / 2;
    this.width = overhang(step) + this.step * columns;
    const base = this.rise * rows + 3;
    this.element = svg("svg", { width: this.width, height: base + 15 + captions.height });
    for (let width = Triangle.least; width <= n; width++) {
      for (let start = 0; start + width <= n; start++) {
        this.addCell(cellOf(start, start + width), this.x(start + width / 2), base - this.rise * (width + 0.5 - Triangle.least));
      }
    }
    for (let position = 0; position <= n; position += Math.ceil((n > 99 ? 26 : 20) / this.step)) {
      const x = Math.min(this.x(position), this.width - textWidth(String(position), SMALLEST_TYPE) / 2);
      this.element.append(svg("text", { class: "position", x, y: base + 8 }, position));
    }
    for (const { text, start, isUnknown } of showsWords ? words : []) {
      this.element.append(captions.make(text, this.x(start + 0.5), base + 15, isUnknown ? "word unknown" : "word"));
    }
  }

  x(position) {
    return this.left + position * this.step;
  }

  neighbour(cell, right, down) {
    const [start, end] = spanOf(cell);
    const upwards = end < data.length ? [start, end + 1] : [start - 1, end];
    const [from, to] = down < 0 ? upwards : [start + right, end + right - down];
    return from >= 0 && to <= data.length && to - from >= Triangle.least ? cellOf(from, to) : cell;
  }
}

class Grid extends Cells {
  constructor(sheet, room, zoom, least) {
    super();
    const { rows, columns, places } = (this.sheet = sheet);
    const size = Math.max(rows.ticks.length, columns.ticks.length) > 14 ? 12 : 14;
    const ticks = rows.ticks.map((tick) => shortened(tick, size, 150));
    const [left, top] = [greatest(ticks.map((tick) => textWidth(tick, size)), 40) + 10, 34];
    const step = clamp((room.width - left - 4) / columns.ticks.length, least.step, 90);
    const captions = new Captions(columns.ticks, step * zoom, size);
    const rise = clamp((room.height - top - captions.height - 28) / rows.ticks.length, least.rise, Math.min(44, step));
    this.setSize(step, rise, zoom);
    const [width, height] = [this.step * columns.ticks.length, this.rise * rows.ticks.length];
    const [x, y] = [(column) => left + (column + 0.5) * this.step, (row) => top + (row + 0.5) * this.rise];
    const name = (axis, arrow, x, y) => axis.name && svg("text", { class: "axis", x, y }, `${arrow} ${axis.name}${axis.note}`);
    const every = (pitch) => (_, k) => k % Math.ceil((size + 1) / pitch) === 0;
    const namesWidth = greatest([rows, columns].map((axis) => left + textWidth(axis.name + axis.note, 13) + 24));
    this.element = svg(
      "svg",
      { width: Math.max(left + width + 4, namesWidth), height: top + height + captions.height + 26 },
      svg("rect", { class: "ground", x: left, y: top, width, height }),
      name(rows, "↓", left, top - 12),
      name(columns, "→", left, top + height + captions.height + 14),
      ticks.map((tick, row) => svg("text", { class: "tick ends-here", x: left - 6, y: y(row), "font-size": size }, tick)).filter(every(this.rise)),
      columns.ticks.map((tick, column) => captions.make(tick, x(column), top + height + 4, "tick")).filter(every(this.step)),
    );
    for (const [cell, row, column] of places) this.addCell(cell, x(column), y(row));
  }

  // The nearest cell in that direction, in the same line if there is one.
  neighbour(cell, right, down) {
    const from = gridPlaces.get(cell);
    const along = ([, row, column]) => (column - from.column) * right + (row - from.row) * down;
    const aside = ([, row, column]) => Math.abs(right ? row - from.row : column - from.column);
    const ahead = this.sheet.places.filter((place) => along(place) > 0);
    return ahead.length ? leastBy(ahead, (place) => 1000 * aside(place) + along(place))[0] : cell;
  }
}
