// The page as a whole: its heading, its tabs, what is chosen in it, and its keys.

const LONGEST_SHORT_INPUT = 12; // its chart and its parse have room on one screen

function showHeading() {
  const { isPruned, total } = data.totals;
  const { widening, name } = chartedRun;
  const isRace = data.agenda.runs.length > 1;
  const title = data.input || "(no words)";
  document.title = `${title} · deduce`;
  byId("input").textContent = title;
  refill(byId("settings"), data.settings.map((setting) => html("span", {}, setting)));
  const weights = isPruned
    ? [`the parses kept weigh ${weightText(keptTotal)}`, total !== null && `all parses would weigh ${weightText(total)}`]
    : [`all parses together weigh ${weightText(keptTotal)}`];
  const failure = `No parse${isRace ? ` in either search. With ${name},` : ":"} ${data.reason}`;
  const facts = data.parsed ? [`${data.semiring} value ${data.value}`, ...weights, data.reason] : [failure];
  if (isPruned && data.totals.pieces.length) facts.push("these pieces come from a search with no beam");
  facts.push(widening, data.parsed && !data.exact && "not exact: pruning or the agenda's order may have changed this answer");
  byId("verdict").textContent = facts.filter(Boolean).join(" · ");
  byId("verdict").classList.toggle("failed", !data.parsed);
}

// Says what each search found. One that simply finds the best parse needs no word.
function showOutcomes(page) {
  const { runs } = data.agenda;
  const parses = data.found.map((number) => data.parses[number]);
  const outcome = ({ name, best, dropped }, k) => {
    const parse = parses[k];
    const why = dropped ? `: its beam dropped ${plural(dropped, "entry", "entries")}` : "";
    if (!best) return html("span", { class: "failed" }, `The ${name} search found no parse${why}.`);
    const what = parse && parse.weight !== null ? parse.title : "a parse that is not ranked here";
    const link = parse && html("button", { class: "link", onclick: () => page.goToParse(parse) }, what);
    return html("span", {}, `The ${name} search found `, link ?? what, `, of weight ${weightText(best.weight)}.`);
  };
  const isPlain = !page.firstParse || (runs.length === 1 && parses[0] === page.firstParse);
  refill(byId("outcomes"), !isPlain && runs.map(outcome));
}

function showTablesAndNotes() {
  const table = (rows) => html("table", {}, rows.map((row) => html("tr", {}, row.map((text) => html("td", {}, text)))));
  refill(byId("tables"), data.tables.map(([title, rows]) => html("div", {}, html("h2", {}, title), table(rows))));
  byId("left-out").hidden = !data.notes.length;
  refill(byId("notes"), data.notes.map((note) => html("li", {}, note)));
}

class Page {
  constructor() {
    this.firstParse = data.parses.find((parse) => parse.weight !== null) ?? data.parses[0];
    this.parse = data.parses[0];
    showOutcomes(this);
    this.chart = new ChartView(this);
    this.items = new ItemsPanel(this);
    this.player = new Player();
    this.pictures = { chart: this.chart };
    if (this.parse?.nodes.length) this.pictures.tree = new TreeView(this);
    if (this.parse && data.marks) this.pictures.arcs = new ArcsView(this);
    this.bar = new ParseBar(this);
    this.tabs = this.makeTabs();
    this.moveParse(0);
    const [sheet] = this.chart.sheets;
    const root = this.firstParse?.nodes[0]?.item;
    if (root !== undefined && sheetOf(data.chart.items[root].cell) === sheet) this.chooseItem(root);
    else if (sheet) this.chooseCell(this.chart.firstCell(sheet));
    this.showTab(this.tabs[0]);
  }

  // Each tab has a name, a key, and the panels that it shows.
  makeTabs() {
    const arcs = this.pictures.arcs && { name: data.marks.arcs.length ? "Arcs" : "Tags", panels: ["arcs"] };
    const structures = [arcs, this.pictures.tree && { name: this.parse.isProof ? "Proof" : "Tree", panels: ["tree"] }].filter(Boolean);
    const chart = { name: "Chart", panels: ["chart"] };
    if (structures.length && data.length <= LONGEST_SHORT_INPUT && !data.isLattice) {
      const { name, panels } = structures.shift();
      Object.assign(chart, { name: `Chart and ${name.toLowerCase()}`, panels: [...panels, "chart"] });
    }
    const notes = data.tables.length ? "Answers and notes" : `Notes${data.notes.length ? ` (${data.notes.length})` : ""}`;
    const tabs = [chart, ...structures, { name: "Agenda", panels: ["agenda"] }, { name: notes, panels: ["notes"] }];
    for (const tab of tabs) tab.button = html("button", { id: `${tab.panels.at(-1)}-tab`, role: "tab", onclick: () => this.showTab(tab) }, tab.name);
    refill(byId("tabs"), tabs.map((tab) => tab.button));
    return tabs;
  }

  get viewports() {
    return [...Object.values(this.pictures), ...this.player.views].map((view) => view.viewport);
  }

  get showsParse() {
    return this.tab.panels.some((name) => name in this.pictures);
  }

  // A tree or arcs alone have the whole width, until one of their parts is chosen.
  showTab(tab) {
    if (!tab) return;
    this.tab = tab;
    for (const other of this.tabs) other.button.setAttribute("aria-selected", other === tab);
    for (const panel of byId("stage").querySelectorAll("section")) panel.hidden = !tab.panels.includes(panel.id.replace("-panel", ""));
    byId("parse-bar").hidden = !this.showsParse || !this.parse;
    byId("items-panel").hidden = !tab.panels.includes("chart") || this.cell === undefined;
    byId("close-items").hidden = tab.panels.includes("chart");
    if (!tab.panels.includes("agenda")) this.player.pause();
    this.layOut();
  }

  showPanel(name) {
    if (!this.tab.panels.includes(name)) this.showTab(this.tabs.find((tab) => tab.panels.includes(name)));
  }

  layOut() {
    for (const viewport of this.viewports) viewport.layOut();
  }

  moveParse(by) {
    if (!this.parse) return;
    this.parse = data.parses[clamp(data.parses.indexOf(this.parse) + by, 0, data.parses.length - 1)];
    for (const view of [this.bar, ...Object.values(this.pictures)]) view.showParse();
    for (const name of ["tree", "arcs"]) this.pictures[name]?.viewport.layOut(); // a legend may have taken another line
  }

  goToParse(parse) {
    this.moveParse(data.parses.indexOf(parse) - data.parses.indexOf(this.parse));
    this.showPanel(["arcs", "tree", "chart"].find((name) => name in this.pictures));
  }

  chooseItem(item) {
    this.chooseCell(data.chart.items[item].cell, item);
  }

  chooseCell(cell, item = data.chart.cells[cell]?.items[0]) {
    Object.assign(this, { cell, item });
    if (this.tab && byId("items-panel").hidden) {
      byId("items-panel").hidden = false;
      this.layOut();
    }
    for (const view of [this.items, ...Object.values(this.pictures)]) view.showChoice();
    for (const view of Object.values(this.pictures)) view.viewport.revealChosen();
  }

  closeItems() {
    if (this.tab.panels.includes("chart")) return byId("chart").focus();
    byId("items-panel").hidden = true;
    this.layOut();
  }

  goToPop(pop) {
    this.showPanel("agenda");
    this.player.goTo(this.player.stepOf(pop));
    byId("time").focus(); // the link that led here is now hidden
  }

  press(event) {
    const isShortcut = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
    if (isShortcut || byId("proof-dialog").open) return;
    const { player } = this;
    const within = (panel, action) => () => this.showPanel(panel) ?? action();
    const zoom = (factor) => () => this.viewports.forEach((viewport) => viewport.zoomBy(factor));
    const keys = {
      "[": () => this.moveParse(-1),
      "]": () => this.moveParse(1),
      "+": zoom(ZOOM_STEP),
      "=": zoom(ZOOM_STEP),
      "-": zoom(1 / ZOOM_STEP),
      0: () => this.viewports.forEach((viewport) => viewport.fit()),
      escape: () => this.closeItems(),
      c: within("chart", () => byId("chart").focus()),
      p: within("agenda", () => player.toggle()),
      ",": within("agenda", () => player.move(-1)),
      ".": within("agenda", () => player.move(1)),
      g: within("agenda", () => player.nextGoal()),
      d: within("agenda", () => player.nextDrop()),
    };
    if (/^[1-9]$/.test(event.key)) this.showTab(this.tabs[event.key - 1]);
    else keys[event.key.toLowerCase()]?.();
  }
}

document.body.classList.toggle("long", data.input.length > 70);
showHeading();
showTablesAndNotes();
const page = new Page();
document.onkeydown = (event) => page.press(event);
window.onresize = () => page.layOut();
