// The chart, one sheet at a time, shaded by posteriors.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// Reads a row of a table of agenda entries.
function entryOf({ entries, names }, number) {
  const [name, where, cell, cost, priority] = entries[number];
  return { short: [names[name], where], cell, cost: Number(cost), priority: Number(priority) };
}

const dropsOf = ({ drops }) => drops.list.map(([pop, number]) => ({ ...entryOf(drops, number), pop }));

// By cell, what the beam dropped in the search that made the chart.
const chartDrops = new Map();
for (const drop of dropsOf(chartedRun)) {
  if (!chartDrops.has(drop.cell)) chartDrops.set(drop.cell, []);
  chartDrops.get(drop.cell).push(drop);
}

// By cell, the largest pieces of a failed parse. They are found with no beam, so the chart may lack them.
const pieceLabels = new Map(data.totals.pieces.map(({ span, label }) => [cellOf(...span), label]));

class ChartView {
  constructor(page) {
    this.page = page;
    const used = new Set([...Object.keys(data.chart.cells).map(Number), ...chartDrops.keys()].map(sheetOf));
    this.sheets = data.sheets.filter((sheet) => !sheet.places || used.has(sheet));
    this.pieces = [...pieceLabels.keys()];
    this.pressButton = sheetButtons(byId("chart-sheets"), this.sheets, (sheet) => page.chooseCell(this.firstCell(sheet)));
    this.viewport = new Viewport(byId("chart"), byId("chart-bar"), (room, zoom) => this.draw(room, zoom));
    byId("chart").onclick = (event) => {
      const element = event.target.closest(".cell");
      if (element) page.chooseCell(Number(element.dataset.cell));
    };
    byId("chart").onkeydown = (event) => this.move(event);
  }

  // In a grid that is the likeliest. A lattice's best parse may end before its last state.
  firstCell(sheet) {
    if (sheet.places) return leastBy(sheet.places, ([cell]) => -(data.chart.cells[cell]?.posterior ?? -1))[0];
    const root = this.page.firstParse?.nodes[0]?.span;
    return root ? cellOf(...root) : (this.pieces[0] ?? cellOf(0, data.length));
  }

  showParse() {
    if (data.isLattice) this.viewport.redraw();
    else this.cells?.mark("in-parse", this.page.parse.cells);
  }

  showChoice() {
    const sheet = sheetOf(this.page.cell);
    if (sheet !== this.sheet) this.showSheet(sheet);
    this.cells?.mark("chosen", [this.page.cell]);
  }

  showSheet(sheet) {
    this.sheet = sheet;
    this.top = greatest((sheet.places ?? []).map(([cell]) => data.chart.cells[cell]?.posterior ?? 0), 1);
    const among = data.totals.isPruned ? " in the parses kept" : "";
    const ramp = this.top > 1.0005 ? `expected uses${among}, 0 to ${Number(this.top.toPrecision(3))}` : `posterior${among}`;
    const keys = {
      ...(hasPosterior && { ramp }),
      proved: hasPosterior ? "in no parse" : "proved",
      ...(data.parses.length && { "in-parse": "in this parse" }),
      ...(this.pieces.length && !sheet.places && { piece: `the largest pieces${data.totals.isPruned ? ", with no beam" : ""}` }),
      ...(chartDrops.size && { dropped: "dropped" }),
    };
    if (hasPosterior && !sheet.places && this.page.firstParse?.nodes.length && !this.page.firstParse.isProof) keys.proved = "no constituent of a parse";
    refill(byId("chart-legend"), legend(keys));
    this.pressButton(sheet);
    this.viewport.fit();
  }

  draw(room, zoom) {
    if (!this.sheet) return html("p", { class: "message" }, "Nothing was proved.");
    const hasLattice = data.isLattice && !this.sheet.places;
    const height = room.height - (hasLattice ? Lattice.height : 0);
    const cells = (this.cells = Cells.of(this.sheet, { ...room, height }, zoom, this.sheet.places ? COLOURED : LEGIBLE));
    for (const [cell, element] of cells.cells) {
      if (data.chart.cells[cell]) this.paint(cell, element);
      if (pieceLabels.has(cell) && !data.chart.cells[cell]?.label) this.paintLostPiece(cell, element);
    }
    cells.mark("piece", this.pieces);
    cells.mark("dropped", chartDrops.keys());
    cells.mark("in-parse", this.page.parse?.cells ?? []);
    cells.mark("chosen", [this.page.cell]);
    return html("div", {}, hasLattice && Lattice.draw(cells, this.page.parse?.path ?? []), cells.element);
  }

  paint(cell, element) {
    const { label, posterior, count: items } = data.chart.cells[cell];
    const share = Math.min(1, posterior / this.top);
    const number = posterior >= 0.005 ? shareText(posterior, 0) : "";
    const title = [label, posterior && shareText(posterior), plural(items, "item")].filter(Boolean).join(", ");
    this.cells.paint(cell, { colour: "blue", share, label: label ?? "", number, title });
    element.classList.toggle("proved", !share);
    element.classList.toggle("unlikely", hasPosterior && share < 0.05);
  }

  paintLostPiece(cell, element) {
    const label = pieceLabels.get(cell);
    this.cells.paint(cell, { label, title: `${label}, only in a search with no beam` });
    element.classList.add("lost");
  }

  move(event) {
    if (event.target !== byId("chart") || event.altKey || !this.sheet) return;
    if (event.key === "Enter") this.page.items.focus();
    else if (ARROWS[event.key]) this.page.chooseCell(this.cells.neighbour(this.page.cell, ...ARROWS[event.key]));
    else return;
    event.preventDefault();
  }
}
