// The panel beside the chart: the chosen cell's items, what a beam dropped there, and the chosen item's last step.

class ItemsPanel {
  constructor(page) {
    this.page = page;
    this.proof = new ProofDialog();
    byId("open-proof").onclick = () => this.openProof();
    byId("close-items").onclick = () => page.closeItems();
    byId("items").onkeydown = (event) => this.move(event);
  }

  showChoice() {
    const { cell, item } = this.page;
    if (cell !== this.cell) this.showCell(cell);
    for (const row of byId("items").children) {
      const isChosen = Number(row.dataset.item) === item;
      filled(row, { "aria-selected": String(isChosen), tabindex: isChosen ? 0 : -1 }, []);
      if (isChosen) row.scrollIntoView({ block: "nearest" });
    }
    byId("item").hidden = item === undefined;
    if (item !== undefined) this.showItem(data.chart.items[item]);
  }

  showCell(cell) {
    this.cell = cell;
    const { count: all = 0, items = [] } = data.chart.cells[cell] ?? {};
    const drops = chartDrops.get(cell) ?? [];
    const words = isSpan(cell) && !data.isLattice ? data.words.slice(...spanOf(cell)).map((word) => word.text) : [];
    if (words.length > 7) words.splice(3, words.length - 6, "…");
    byId("place").textContent = placeText(cell);
    byId("place-words").textContent = words.join(" ");
    byId("item-count").textContent = items.length < all ? `${count(items.length)} of ${plural(all, "item")}` : plural(all, "item");
    byId("item-table").hidden = !all;
    refill(byId("items"), items.map((number) => this.row(number)));
    byId("no-items").textContent = all ? "" : ItemsPanel.whyEmpty(cell, drops);
    byId("cell-drops").hidden = !drops.length;
    byId("drop-count").textContent = `${plural(drops.length, "entry", "entries")} dropped`;
    refill(byId("drops"), drops.map((drop) => this.dropRow(drop)));
  }

  static whyEmpty(cell, drops) {
    const piece = pieceLabels.has(cell) ? ` A search with no beam finds ${pieceLabels.get(cell)} here.` : "";
    if (drops.length) return `The beam dropped all that was proved here.${piece}`;
    return data.totals.isPruned ? `The search kept nothing here.${piece}` : "Nothing was proved here.";
  }

  row(number) {
    const { text, short, inside, outside, posterior } = data.chart.items[number];
    const choose = () => this.page.chooseItem(number);
    return html(
      "tr",
      { "data-item": number, onclick: choose, onfocus: choose, ondblclick: () => this.openProof() },
      html("td", {}, shortItem(short, text)),
      html("td", { class: "roomy" }, weightText(inside)),
      html("td", { class: "roomy" }, keptTotal === Infinity ? "–" : weightText(outside)),
      html("td", { class: "share", style: `--share: ${100 * Math.min(1, posterior)}%` }, posterior ? shareText(posterior) : "–"),
    );
  }

  dropRow({ short, cost, pop }) {
    const when = html("button", { class: "link", title: "Go there in the agenda", onclick: () => this.page.goToPop(pop) }, count(pop));
    return html("tr", {}, html("td", {}, shortItem(short)), html("td", {}, bitsText(cost)), html("td", {}, when));
  }

  showItem(item) {
    const { text, inside, outside, posterior, best, proof } = item;
    const weights = { best: weightText(best), inside: weightText(inside) };
    if (hasPosterior) {
      weights.outside = weightText(outside);
      weights[posterior > 1.0005 ? "expected uses" : "posterior"] = shareText(posterior);
    }
    byId("item-text").textContent = text;
    refill(byId("weights"), Object.entries(weights).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));
    const factors = proof ? factorsOf(proof) : [];
    const step = proof && `best proof: by ${data.chart.rules[proof.rule][0]}${factors.length ? ", from" : ""}`;
    byId("last-rule").textContent = step || whyNoProof(item) || "an entry of an array";
    refill(byId("factors"), factors.map((factor) => this.factor(factor)));
    byId("open-proof").hidden = !proof;
  }

  factor({ text, short, best, number }) {
    const name = short
      ? html("button", { class: "link", onclick: () => this.follow(number) }, shortItem(short, text))
      : shortItem([text, ""]);
    return html("tr", {}, html("td", {}, name), html("td", {}, weightText(best)));
  }

  // The link is replaced by the factor's own, so the focus goes on to the factor's row.
  follow(item) {
    this.page.chooseItem(item);
    this.focus();
  }

  openProof() {
    if (this.page.item !== undefined) this.proof.show(data.chart.items[this.page.item]);
  }

  focus() {
    byId("items").querySelector('[tabindex="0"]')?.focus();
  }

  move(event) {
    const row = event.target;
    const moves = {
      ArrowUp: () => row.previousSibling?.focus(),
      ArrowDown: () => row.nextSibling?.focus(),
      Enter: () => this.openProof(),
    };
    if (!moves[event.key]) return;
    event.preventDefault();
    moves[event.key]();
  }
}
