// A window onto a picture, with zoom and pan.

const ZOOM_STEP = 1.4;
const MOST_ZOOM = ZOOM_STEP ** 5;

class Viewport {
  // `paint` takes the room and the zoom, and gives the picture. At a zoom of 1 it fills the room if it can stay legible.
  // The buttons go in `bar`, which lies outside the frame so that they cover nothing.
  constructor(frame, bar, paint) {
    Object.assign(this, { frame, paint, zoom: 1, room: null });
    const button = (name, label, text, onclick) => html("button", { class: name, "aria-label": label, title: label, onclick }, text);
    this.window = html("div", { class: "window" });
    frame.append(this.window);
    bar.prepend(
      html(
        "div",
        { class: "zoom controls" },
        button("zoom-out", "Zoom out", "−", () => this.zoomBy(1 / ZOOM_STEP)),
        button("zoom-in", "Zoom in", "+", () => this.zoomBy(ZOOM_STEP)),
        button("zoom-fit", "Fit", "fit", () => this.fit()),
      ),
    );
    this.window.addEventListener("wheel", (event) => this.zoomByWheel(event), { passive: false });
    this.window.onpointerdown = (event) => this.drag(event);
  }

  get isShown() {
    return this.frame.offsetParent !== null;
  }

  // Takes the measure of the room anew. A hidden picture waits until it is shown.
  layOut() {
    if (!this.isShown) return;
    this.room = { width: this.frame.clientWidth - 2, height: this.frame.clientHeight - 2 };
    this.redraw();
  }

  redraw() {
    if (!this.isShown || !this.room) return;
    const { scrollLeft, scrollTop } = this.window;
    this.window.replaceChildren(this.paint(this.room, this.zoom));
    this.window.scrollTo(scrollLeft, scrollTop);
  }

  fit() {
    this.zoom = 1;
    this.layOut();
  }

  // The point under the pointer stays where it is. With no pointer, whatever is chosen stays in view.
  zoomBy(factor, pointer) {
    if (!this.isShown) return;
    const [frame, before] = [this.window, this.window.firstChild].map((element) => element.getBoundingClientRect());
    const { x, y } = pointer ?? { x: frame.x + frame.width / 2, y: frame.y + frame.height / 2 };
    this.zoom = clamp(this.zoom * factor, 1, MOST_ZOOM);
    this.redraw();
    const after = this.window.firstChild.getBoundingClientRect();
    this.window.scrollBy(
      after.x + ((x - before.x) / before.width) * after.width - x,
      after.y + ((y - before.y) / before.height) * after.height - y,
    );
    if (!pointer) this.revealChosen();
  }

  revealChosen() {
    this.window.querySelector(".chosen")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  // A pinch on a touchpad arrives as Ctrl and the wheel.
  zoomByWheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoomBy(ZOOM_STEP ** clamp(-event.deltaY / 50, -1, 1), { x: event.clientX, y: event.clientY });
  }

  // Capturing the pointer keeps a drag from ending in a click on a cell. A finger scrolls by itself.
  drag(down) {
    if (down.pointerType === "touch" || down.button || down.target === this.window) return;
    const { scrollLeft, scrollTop } = this.window;
    this.window.onpointermove = (move) => {
      if (!move.buttons) return (this.window.onpointermove = null);
      const [right, below] = [move.clientX - down.clientX, move.clientY - down.clientY];
      if (Math.hypot(right, below) < 5 && !this.window.hasPointerCapture(move.pointerId)) return;
      this.window.setPointerCapture(move.pointerId);
      this.window.scrollTo(scrollLeft - right, scrollTop - below);
    };
  }
}
