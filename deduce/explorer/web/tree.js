// A parse's tree, with its differences from the first.

// Gives a node's name and its place, which together tell it from the nodes of other trees.
function nodeName({ text, span, item }) {
  const where = span ? ` ${span.join(":")}` : (data.chart.items[item]?.short[1] ?? "");
  return text.endsWith(where) ? text : text + where;
}

function childrenOf(nodes) {
  const children = nodes.map(() => []);
  nodes.forEach(({ parent }, k) => children[parent]?.push(k));
  return children;
}

// Of some keys, gives the numbers of those that are left over once each of the others has been paired with one.
function unpaired(keys, others) {
  const spare = new Map();
  for (const key of others) spare.set(key, (spare.get(key) ?? 0) + 1);
  return [...keys.keys()].filter((k) => spare.set(keys[k], (spare.get(keys[k]) ?? 0) - 1).get(keys[k]) < 0);
}

// `added` nodes are not in the first tree, and `missing` ones are only there. `regrouped` ones have other children.
function treeDifferences(nodes, first) {
  const keys = (tree) => tree.map((node) => `${node.isWord} ${nodeName(node)}`);
  const families = (tree, own = keys(tree)) => childrenOf(tree).map((children, k) => JSON.stringify([k, ...children].map((n) => own[n])));
  const added = new Set(unpaired(keys(nodes), keys(first)));
  const children = childrenOf(nodes);
  const isExplained = (k) => added.has(k) || children[k].some((child) => added.has(child));
  return {
    added,
    regrouped: new Set(unpaired(families(nodes), families(first)).filter((k) => !isExplained(k))),
    missing: unpaired(keys(first), keys(nodes)).filter((k) => !first[k].isWord).map((k) => nodeName(first[k])),
  };
}

// Words lie on one line. Each subtree goes as far left as the outline of its earlier siblings allows.
class TreeLayout {
  constructor(nodes, size, slantsWords) {
    this.children = childrenOf(nodes);
    this.depths = [];
    for (const { parent } of nodes) this.depths.push(parent < 0 ? 0 : this.depths[parent] + 1);
    this.deepest = greatest(this.depths, 1);
    this.widths = nodes.map(({ text, isWord }) => (isWord && slantsWords ? 1.2 * size : textWidth(text, size)));
    const gap = size * (slantsWords ? 0.45 : 0.9);
    const [offsets, outlines] = [nodes.map(() => 0), []];
    for (let k = nodes.length - 1; k >= 0; k--) {
      outlines[k] = nodes[k].isWord ? this.outlineOfWord(k) : this.join(k, outlines, offsets, gap);
    }
    const left = greatest(outlines[0].map(([least]) => -least));
    this.width = left + greatest(outlines[0].map(([, most]) => most));
    this.xs = [];
    nodes.forEach(({ parent }, k) => this.xs.push(parent < 0 ? left : this.xs[parent] + offsets[k]));
  }

  // An outline has the least and the greatest x at each level, from the subtree's top to the words.
  outlineOfWord(k) {
    return [...Array(this.deepest - this.depths[k]).fill([0, 0]), [-this.widths[k] / 2, this.widths[k] / 2]];
  }

  join(k, outlines, offsets, gap) {
    const children = this.children[k];
    let joined = children.length ? outlines[children[0]] : Array(this.deepest - this.depths[k]).fill([Infinity, -Infinity]);
    for (const child of children.slice(1)) {
      const outline = outlines[child];
      const offset = (offsets[child] = gap + greatest(joined.map(([, most], level) => most - outline[level][0])));
      joined = joined.map(([least, most], level) => [Math.min(least, offset + outline[level][0]), Math.max(most, offset + outline[level][1])]);
    }
    const middle = (offsets[children.at(-1)] ?? 0) / 2;
    for (const child of children) [offsets[child], outlines[child]] = [offsets[child] - middle, null];
    return [[-this.widths[k] / 2, this.widths[k] / 2], ...joined.map(([least, most]) => [least - middle, most - middle])];
  }
}

class TreeView {
  constructor(page) {
    this.page = page;
    this.viewport = new Viewport(byId("tree"), byId("tree-bar"), (room, zoom) => this.draw(room, zoom));
  }

  showParse() {
    const { parse, firstParse } = this.page;
    this.differences = treeDifferences(parse.nodes, firstParse.nodes);
    const { added, regrouped, missing } = this.differences;
    const first = firstParse.title;
    const keys = { ...(added.size && { added: `not in ${first}` }), ...(regrouped.size && { regrouped: `other children than in ${first}` }) };
    const lacks = missing.length > 0 && `only in ${first}: ${missing.slice(0, 5).join(", ")}${missing.length > 5 ? `, and ${missing.length - 5} more` : ""}`;
    const isSame = parse !== firstParse && !added.size && !regrouped.size;
    const hasNoPath = data.isLattice && !parse.path;
    refill(byId("tree-legend"), legend(keys), lacks && html("span", {}, lacks), isSame && `the same tree as ${first}`, hasNoPath && html("span", {}, "its words do not tell its path"));
    this.viewport.redraw();
  }

  showChoice() {
    for (const label of byId("tree").querySelectorAll("[data-item]")) {
      label.classList.toggle("chosen", Number(label.dataset.item) === this.page.item);
    }
  }

  // A tree with gaps has more levels at its foot, in which branches cross to reach their words.
  static crossing(nodes) {
    return nodes.some((node) => node.position !== undefined) ? 2 : 0;
  }

  // Type is as large as the room allows. Words slant only if upright ones would be too small.
  static style(nodes, room) {
    const [upright, slanted] = [false, true].map((slants) => new TreeLayout(nodes, 100, slants));
    const fitted = (layout, margin) => (100 * (room.width - 12)) / (layout.width + margin);
    const slantsWords = fitted(upright, 0) < 13;
    const size = Math.min(slantsWords ? fitted(slanted, 200) : fitted(upright, 0), room.height / (upright.deepest + TreeView.crossing(nodes) + 1) / 1.9);
    return { slantsWords, size: clamp(size, SMALLEST_TYPE, 20) };
  }

  draw(room, zoom) {
    const { nodes: own, isProof } = this.page.parse;
    const given = own.map((node) => (node.isWord && node.span && !data.words.length ? { ...node, text: unnamedWord(node.span[1]) } : node));
    const empties = childrenOf(given).flatMap((children, k) => (children.length || given[k].isWord || isProof ? [] : [k]));
    const nodes = [...given, ...empties.map((parent) => ({ text: "ε", parent, isWord: true }))];
    const style = TreeView.style(nodes, room);
    const size = style.size * zoom;
    const { xs, widths, depths, deepest, width } = new TreeLayout(nodes, size, style.slantsWords);
    const words = nodes.filter((node) => node.isWord).map((node) => node.text);
    const captions = new Captions(words, style.slantsWords ? 1.65 * size : Infinity, size);
    const crossing = TreeView.crossing(nodes);
    const rise = zoom * clamp((room.height - captions.height / zoom - 16) / (deepest + crossing), 1.9 * style.size, 3.6 * style.size);
    const margin = 6 + (style.slantsWords ? Math.min(captions.overhang(0), 2 * size) : 0);
    const spread = clamp((zoom * room.width - 120) / width, 1, 1.5);
    const [x, y] = [(k) => margin + spread * xs[k], (k) => size + rise * depths[k]];
    const bend = rise * deepest + 0.3 * size;
    const baseline = bend + rise * crossing;
    const inOrder = TreeView.inSentenceOrder(nodes, widths, spread * width);
    const wordX = (k) => (crossing ? margin + inOrder.get(k) : x(k));
    const drawing = svg("svg", { width: margin + spread * width + 6, height: baseline + captions.height + 2, "font-size": size });
    nodes.forEach((node, k) => {
      const top = Math.min(y(k) - 0.7 * size, bend);
      if (node.parent >= 0) {
        const points = [x(node.parent), y(node.parent) + 0.7 * size, x(k), top, ...(node.isWord ? [x(k), bend, wordX(k), baseline] : [])];
        drawing.append(svg("polyline", { points: points.join(" ") }));
      }
      const mark = ["added", "regrouped"].find((kind) => this.differences[kind].has(k));
      const label = node.isWord ? captions.make(node.text, wordX(k), baseline, "word") : this.label(node, x(k), y(k));
      if (mark) {
        const length = node.isWord ? textWidth(label.textContent, size) : widths[k];
        const place = label.getAttribute("transform");
        const left = node.isWord && captions.angle ? -length : -length / 2;
        drawing.append(svg("rect", { class: mark, transform: place, x: left - 3, y: -0.7 * size, width: length + 6, height: 1.4 * size, rx: 4 }));
        label.classList.add(mark);
      }
      drawing.append(label);
    });
    return drawing;
  }

  // Gives each word's x, by the number of its node, with the words in a row of this width.
  static inSentenceOrder(nodes, widths, width) {
    const words = [...nodes.keys()].filter((k) => nodes[k].isWord).sort((a, b) => (nodes[a].position ?? -1) - (nodes[b].position ?? -1));
    const gap = (width - words.reduce((sum, k) => sum + widths[k], 0)) / words.length;
    let end = 0;
    return new Map(words.map((k) => [k, (end += widths[k] + gap) - (widths[k] + gap) / 2]));
  }

  label({ text, item, span }, x, y) {
    const onclick = () => {
      if (item !== undefined) this.page.chooseItem(item);
      else if (span && !data.sheets[0].places) this.page.chooseCell(cellOf(...span));
    };
    const classes = item !== undefined && item === this.page.item ? "label chosen" : "label";
    return svg("text", { class: classes, transform: `translate(${x} ${y})`, "data-item": item, onclick }, text);
  }
}
