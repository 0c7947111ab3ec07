// The levels of arches over a line, and the lattice.

// Gives each span a level, so that it passes above the shorter ones that it overlaps.
function archLevels(spans, rise = () => 1) {
  const heights = Array(data.length + 1).fill(0);
  const levels = [];
  const length = (index) => spans[index].end - spans[index].start;
  for (const index of [...spans.keys()].sort((a, b) => length(a) - length(b))) {
    const { start, end } = spans[index];
    levels[index] = greatest(heights.slice(start, end)) + rise(length(index));
    heights.fill(levels[index], start, end);
  }
  return levels;
}

function archPath(from, to, base, lift) {
  const [control, lean] = [base - lift / 0.75, (to - from) / 12];
  return `M${from} ${base}C${from + lean} ${control} ${to - lean} ${control} ${to} ${base}`;
}

class Lattice {
  static levels = data.isLattice ? archLevels(data.words, (length) => (length > 1 ? 1 : 0.7)) : [];
  static height = data.isLattice ? 26 * greatest(Lattice.levels) + 46 : 0;

  // Each state has the user's name for it, and is above its position in the triangle. `path` has the numbers of the words to pick out.
  static draw(triangle, path) {
    const base = Lattice.height - 24;
    const arcs = data.words.map(({ text, start, end, weight, isUnknown }, index) => {
      const [left, right, lift] = [triangle.x(start), triangle.x(end), 26 * Lattice.levels[index]];
      const word = { class: isUnknown ? "word unknown" : "word", x: (left + right) / 2, y: base - lift - 10 };
      return svg(
        "g",
        { class: path.includes(index) && "taken" },
        svg("title", {}, `${text}, ${start}:${end}, weight ${weightText(weight)}`),
        svg("path", { d: archPath(left, right, base, lift) }),
        svg("text", word, text),
      );
    });
    const states = data.states.map((name, position) => {
      const [cx, cy, room] = [triangle.x(position), base, triangle.step - 10];
      const text = svg("text", { class: "position", x: cx, y: cy });
      squeezeInto(text, name, SMALLEST_TYPE, room);
      const rx = Math.max(9, Math.min(textWidth(name, SMALLEST_TYPE), room) / 2 + 4);
      const rings = (data.finals.includes(position) ? [3, 0] : [0]).map((more) => svg("ellipse", { cx, cy, rx: rx + more, ry: 9 + more }));
      return svg("g", { class: "state" }, svg("title", {}, `state ${name}, at position ${position}`), rings, text);
    });
    return svg("svg", { id: "lattice", width: triangle.width, height: Lattice.height }, arcs, states);
  }
}
