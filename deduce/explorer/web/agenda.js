// One search at one moment: where its work has gone, its latest pops, the entries that are next, and those dropped.

const LEAST_DROPS_LISTED = 100;

// A side condition goes before all else.
function bitsText(value) {
  if (!Number.isFinite(value)) return value > 0 ? "∞" : "first";
  return Math.abs(value) < 1e6 ? value.toFixed(1) : value.toExponential(1).replace("+", "");
}

class AgendaView {
  constructor(run, player) {
    Object.assign(this, { run, player });
    this.final = this.countsAt(run.frames.length - 1);
    this.drops = dropsOf(run);
    this.status = html("p", { class: "status" });
    this.lists = Object.fromEntries(["popped", "waiting", "dropped"].map((kind) => [kind, html("div", { class: `list ${kind}` })]));
    this.lists.dropped.hidden = !this.drops.length;
    const frame = html("div", { class: "picture" });
    const heading = html("div", { class: "heading" }, html("h2", {}, run.name), run.widening && html("p", { class: "widening" }, run.widening), this.status);
    byId("agendas").append(html("div", { class: "agenda" }, heading, frame, html("div", { class: "lists" }, Object.values(this.lists))));
    this.viewport = new Viewport(frame, heading, (room, zoom) => {
      this.cells = player.sheet && Cells.of(player.sheet, room, zoom, TINY);
      this.paint();
      return this.cells?.element ?? html("p", { class: "message" }, "Nothing was pushed.");
    });
  }

  static sum(counts, kind) {
    return [...counts.values()].reduce((sum, cell) => sum + cell[kind], 0);
  }

  // Gives each cell's counts in a frame.
  countsAt(last) {
    const counts = new Map();
    for (const { changes } of this.run.frames.slice(0, last + 1)) {
      for (let k = 0; k < changes.length; k += 4) {
        if (!counts.has(changes[k])) counts.set(changes[k], { popped: 0, waiting: 0, dropped: 0 });
        const cell = counts.get(changes[k]);
        cell.popped += changes[k + 1];
        cell.waiting += changes[k + 2];
        cell.dropped += changes[k + 3];
      }
    }
    return counts;
  }

  // A search that has ended stays at its last frame.
  show(step) {
    const index = Math.min(step, this.run.frames.length - 1);
    if (index === this.index) return;
    [this.index, this.counts] = [index, this.countsAt(index)];
    const [frame, time] = [this.run.frames[index], data.agenda.times[index]];
    this.latest = frame.popped.slice(0, 1).map((number) => entryOf(this.run, number).cell);
    for (const kind of ["popped", "waiting"]) this.showList(kind, frame[kind].map((number) => entryOf(this.run, number)));
    const drops = this.drops.filter(({ pop }) => pop <= time).reverse();
    const isNew = ({ pop }) => pop > (data.agenda.times[index - 1] ?? -1);
    this.showList("dropped", drops.filter((drop, k) => k < LEAST_DROPS_LISTED || isNew(drop)), isNew);
    this.status.textContent = this.statusAt(time).filter(Boolean).join(" ");
    this.status.classList.toggle("done", time >= (this.run.first?.pop ?? Infinity));
    this.paint();
  }

  statusAt(time) {
    const { first, best, pops, isCut } = this.run;
    const end = isCut ? `The record ends at pop ${count(pops)}.` : `Stopped at pop ${count(pops)}.`;
    if (!first || time < first.pop) return [time < pops ? "Searching." : isCut ? end : `Ended at pop ${count(pops)}, without the goal.`];
    const truth = data.totals.best;
    return [
      `Reached the goal at pop ${count(first.pop)}, with weight ${weightText(first.weight)}.`,
      time < pops && "The search goes on.",
      isLess(first.weight, best.weight) && this.improvementAt(time),
      time === pops && pops > first.pop && end,
      time === pops && truth !== null && isLess(best.weight, truth) && `It missed the best of all, ${weightText(truth)}.`,
    ];
  }

  // An item is popped once, so the goal's entry does not learn of a better proof of one that was popped before it.
  improvementAt(time) {
    const { first, best } = this.run;
    const weight = weightText(best.weight);
    if (best.pop === null) return `Its best parse weighs ${weight}.`;
    if (best.pop === first.pop) return `Late proofs of popped items already make that ${weight}.`;
    return `Its best parse, ${weight}, ${time >= best.pop ? "arrived" : "arrives"} at pop ${count(best.pop)}.`;
  }

  paint() {
    if (!this.cells || !this.counts) return;
    for (const [cell, element] of this.cells.cells) {
      const { popped = 0, waiting = 0, dropped = 0 } = this.counts.get(cell) ?? {};
      const title = `${count(popped)} popped, ${count(waiting)} waiting, ${count(dropped)} dropped`;
      const share = Math.log1p(popped) / Math.log1p(this.player.mostPops);
      this.cells.paint(cell, { colour: "teal", share, number: popped ? String(popped) : "", title });
      element.classList.toggle("waiting", waiting > 0);
      element.classList.toggle("dropped", dropped > 0);
    }
    this.cells.mark("chosen", this.latest);
  }

  showList(kind, entries, isNew = (_, k) => kind === "popped" && k === 0) {
    const hasPop = kind === "dropped";
    const heading = (name, unit) => html("th", {}, name, html("small", {}, unit));
    const title = html("th", {}, `${count(AgendaView.sum(this.counts, kind))} ${kind}`);
    const rows = entries.map((entry, k) => {
      const numbers = [bitsText(entry.cost), bitsText(entry.priority), ...(hasPop ? [count(entry.pop)] : [])];
      return html("tr", { class: isNew(entry, k) && "new" }, html("td", {}, shortItem(entry.short)), numbers.map((text) => html("td", {}, text)));
    });
    const head = html("tr", {}, title, heading("cost", "bits"), heading("priority", this.run.unit), hasPop && heading("after", "pop"));
    refill(this.lists[kind], html("table", {}, html("thead", {}, head), html("tbody", {}, rows)));
  }
}
