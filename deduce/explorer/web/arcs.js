// Arcs and tags. The parse's own arcs are above the words, and their likeliest rivals hang below.

const MOST_RIVALS = 20;

// Gives how far from its word's middle each end of each arc lies. A longer arc's is further in, so nested arcs do not cross.
function arcEnds(arcs, step) {
  const ends = arcs.map(({ head, dependent }) => [{ word: head, reach: dependent - head }, { word: dependent, reach: head - dependent }]);
  for (let word = 0; word <= data.length; word++) {
    const own = ends.flat().filter((end) => end.word === word);
    own.sort((a, b) => Math.sign(a.reach) - Math.sign(b.reach) || b.reach - a.reach);
    const gap = Math.min(10, (0.6 * step) / own.length);
    own.forEach((end, k) => (end.offset = gap * (k - (own.length - 1) / 2)));
  }
  return ends;
}

// Upright legs and a flat top, so that an arc is above the shorter ones all the way along.
function bridgePath(from, to, base, lift) {
  const [radius, top] = [Math.min(9, Math.abs(to - from) / 2), base - lift];
  const [across, down] = [radius * Math.sign(to - from), radius * Math.sign(lift)];
  return `M${from} ${base}V${top + down}Q${from} ${top} ${from + across} ${top}H${to - across}Q${to} ${top} ${to} ${top + down}V${base}`;
}

class ArcsView {
  constructor(page) {
    this.page = page;
    this.viewport = new Viewport(byId("arcs"), byId("arcs-bar"), (room, zoom) => this.draw(room, zoom));
    this.words = Array.from({ length: data.length + 1 }, (_, k) => (k ? (data.words[k - 1]?.text ?? unnamedWord(k)) : "root"));
  }

  showParse() {
    const { parse, firstParse } = this.page;
    const { arcs, leastRival } = data.marks;
    this.isNew = (kind, number) => !firstParse[kind].includes(number);
    const others = [...arcs.keys()].filter((k) => !parse.arcs.includes(k) && arcs[k].posterior >= leastRival);
    this.rivals = others.sort((a, b) => arcs[b].posterior - arcs[a].posterior).slice(0, MOST_RIVALS);
    const differs = ["arcs", "tags"].some((kind) => parse[kind].some((number) => this.isNew(kind, number)));
    const which = others.length > MOST_RIVALS ? `the ${MOST_RIVALS} likeliest other arcs` : `other arcs of ${100 * leastRival}% or more`;
    const keys = {
      ...(arcs.length && { taken: "from head to dependent" }),
      ...(this.rivals.length && { rival: which }),
      ...(differs && { added: `not in ${firstParse.title}` }),
    };
    refill(byId("arcs-legend"), legend(keys), hasPosterior && html("span", {}, "numbers are posteriors"));
    this.viewport.redraw();
  }

  showChoice() {
    for (const mark of byId("arcs").querySelectorAll("[data-item]")) {
      mark.classList.toggle("chosen", Number(mark.dataset.item) === this.page.item);
    }
  }

  draw(room, zoom) {
    const { parse } = this.page;
    const first = data.marks.arcs.length ? 0 : 1;
    const texts = this.words.slice(first);
    const fitted = clamp((room.width - 20) / texts.length, LEGIBLE.step, 130);
    const [step, size] = [fitted * zoom, clamp(fitted / 4, 12, 18) * Math.sqrt(zoom)];
    const captions = new Captions(texts, step, size);
    const x = (word) => 16 + (word - first + 0.5) * step;
    const [above, below] = [parse.arcs, this.rivals].map((numbers) => ArcsView.placed(numbers, x, step));
    const [levelsAbove, levelsBelow] = [above, below].map((arcs) => greatest(arcs.map(({ level }) => level)));
    const tagLevels = archLevels(parse.tags.map((k) => data.marks.tags[k]));
    const fixed = captions.height + 2.8 * size * greatest(tagLevels) + 54;
    const lift = zoom * clamp((room.height - fixed) / (Math.max(levelsAbove, 1) + 0.8 * levelsBelow), 19, 40);
    const base = 22 + lift * levelsAbove;
    const tagsTop = base + captions.height + 8;
    const bottom = tagsTop + 2.8 * size * greatest(tagLevels);
    const type = Math.max(SMALLEST_TYPE, size - 4);
    return svg(
      "svg",
      { width: x(data.length + 0.5) + 4, height: bottom + 0.8 * lift * levelsBelow + 20, "font-size": type },
      texts.map((text, k) => captions.make(text, x(k + first), base + 4, k + first ? "word" : "root")),
      below.map((arc) => this.arc(arc, bottom, -0.8 * lift * arc.level, type, "arc rival")),
      above.map((arc) => this.arc(arc, base, lift * arc.level, type, this.isNew("arcs", arc.number) ? "arc taken added" : "arc taken")),
      parse.tags.map((number, k) => this.tag(number, x, tagsTop + 2.8 * size * (tagLevels[k] - 1), size)),
    );
  }

  // The highest come first, so that no leg is drawn over a lower arc's caption. A caption has the room between two words.
  static placed(numbers, x, step) {
    const arcs = numbers.map((number) => data.marks.arcs[number]);
    const spans = arcs.map(({ head, dependent }) => ({ start: Math.min(head, dependent), end: Math.max(head, dependent) }));
    const [levels, ends] = [archLevels(spans), arcEnds(arcs, step)];
    const placed = arcs.map((arc, k) => {
      const [from, to] = ends[k].map(({ word, offset }) => x(word) + offset);
      const { start, end } = spans[k];
      return { ...arc, number: numbers[k], level: levels[k], from, to, middle: x((start + end) / 2), room: step * Math.max(1, end - start) - 3 };
    });
    return placed.sort((a, b) => b.level - a.level);
  }

  arc({ head, dependent, label, posterior, item, from, to, middle, room }, base, lift, type, classes) {
    const back = -6 * Math.sign(lift);
    const whole = [label, hasPosterior && shareText(posterior, 0)].filter(Boolean).join(" ");
    const caption = svg("text", { x: middle, y: base - lift - 0.7 * type * Math.sign(lift) });
    squeezeInto(caption, label && textWidth(whole, type) * MOST_SQUEEZED > room ? label : whole, type, room);
    const ends = `${this.words[head]} → ${this.words[dependent]}`;
    return this.clickable(
      { class: classes, "data-ends": `${head}>${dependent}`, style: `--share: ${hasPosterior ? Math.min(1, posterior) : 1}` },
      item,
      svg("title", {}, [ends, label, hasPosterior && shareText(posterior)].filter(Boolean).join(", ")),
      svg("path", { class: "line", d: bridgePath(from, to, base + back / 2, lift + back / 2) }),
      svg("path", { class: "head", d: `M${to} ${base}l-3.5 ${back}h7z` }),
      caption,
    );
  }

  tag(number, x, top, size) {
    const { label, start, end, posterior, item } = data.marks.tags[number];
    const [left, right] = [x(start + 0.5) + 1, x(end + 0.5) - 1];
    const line = (text, y) => {
      const element = svg("text", { x: (left + right) / 2, y: top + y * size });
      squeezeInto(element, text, Math.max(SMALLEST_TYPE, size - 4), right - left - 2);
      return element;
    };
    return this.clickable(
      { class: this.isNew("tags", number) ? "tag added" : "tag" },
      item,
      svg("title", {}, `${label}${hasPosterior ? `, ${shareText(posterior)}` : ""}`),
      svg("rect", { x: left, y: top, width: right - left, height: 2.5 * size, rx: 4 }),
      line(label, 0.7),
      hasPosterior && line(shareText(posterior, 0), 1.8),
    );
  }

  clickable(attributes, item, ...children) {
    const element = svg("g", attributes, children);
    if (item === undefined) return element;
    filled(element, { "data-item": item, onclick: () => this.page.chooseItem(item) }, []);
    element.classList.toggle("chosen", item === this.page.item);
    return element;
  }
}
