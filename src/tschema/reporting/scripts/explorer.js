// The 3D explorer: holds the pose and what is chosen, and repaints when either changes. It starts when first shown.
// The address says what is chosen, so that links and the Back button work as they do on the other pages.

const FLIGHT_MILLISECONDS = 450;

class Explorer {
  constructor(page) {
    this.canvas = page.querySelector("canvas");
    this.panel = page.querySelector("aside");
    this.tip = page.querySelector(".tip");
    this.world = buildWorld();
    this.palette = readPalette(page);
    this.pose = this.homePose();

    const actions = {
      turn: (right, down) => this.jump(turned(this.pose, right, down)),
      move: (right, down) => this.jump(moved(this.pose, right, down, this.canvas.clientHeight)),
      zoom: (factor, at) => this.zoom(factor, at),
      point: (at) => this.point(at),
      choose: (at) => this.chooseAt(at),
      reset: () => this.reset(),
    };
    listenToStage(this.canvas, actions);
    for (const button of page.querySelectorAll("[data-zoom]")) {
      button.addEventListener("click", () => this.zoom(Number(button.dataset.zoom)));
    }
    page.querySelector("[data-reset]").addEventListener("click", actions.reset);
    attachSearch(page.querySelector(".search"), ({ table }) => {
      const block = this.world.blocks[schema.tables.indexOf(table)];
      if (block === this.chosen) this.flyTo(block);
      location.hash = explorerAddress(block);
      this.canvas.focus();
    });
    new ResizeObserver(() => this.paint()).observe(this.canvas);
    document.addEventListener("themechange", () => {
      this.palette = readPalette(page);
      this.repaint();
    });
  }

  /** Follows the address. What was just clicked is in view already, so the camera stays where it is. */
  follow(address) {
    const thing = this.world.blocks.find((block) => block.table.anchor === address) ?? this.world.arcs[address];
    const clicked = thing === this.chosen && this.clicked;
    this.clicked = false;
    this.choose(thing?.table || thing?.relationship ? thing : null);
    if (this.chosen && !clicked) this.flyTo(this.chosen);
  }

  choose(thing) {
    this.chosen = thing;
    showDetails(this.panel, thing);
    this.point(null);
    this.repaint();
  }

  chooseAt(at) {
    this.choose(at && thingAt(this.picture, at));
    this.clicked = location.hash !== explorerAddress(this.chosen);
    location.hash = explorerAddress(this.chosen);
  }

  point(at) {
    const thing = at && this.picture ? thingAt(this.picture, at) : null;
    this.canvas.classList.toggle("pointing", Boolean(thing));
    this.tip.hidden = !thing;
    if (thing) {
      this.tip.textContent = captionOf(thing);
      this.tip.style.left = `${clamp(at.x + 12, 0, this.canvas.clientWidth - this.tip.offsetWidth)}px`;
      this.tip.style.top = `${at.y + 16}px`;
    }
    if (thing !== this.pointed) this.repaint();
    this.pointed = thing;
  }

  /** The point under the pointer stays about where it is. */
  zoom(factor, at) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const distance = clamp(this.pose.distance / factor, 8, (this.farthest ??= 3 * this.homePose().distance));
    const share = at ? 1 - distance / this.pose.distance : 0;
    const slid = at ? moved(this.pose, (width / 2 - at.x) * share, (height / 2 - at.y) * share, height) : this.pose;
    this.jump({ ...slid, distance });
  }

  reset() {
    this.chooseAt(null);
    const whole = 2 * Math.PI;
    this.pose.yaw -= Math.round((this.pose.yaw - HOME_ANGLES.yaw) / whole) * whole;
    this.fly(this.homePose());
  }

  homePose() {
    const shores = this.world.islands.flatMap((island) => corners(island, island.halfWidth, island.halfDepth, 0));
    return this.poseShowing({ ...HOME_ANGLES, x: 0, y: 0, z: 0 }, [...shores, ...this.world.blocks.map(({ top }) => top)]);
  }

  poseShowing(pose, points) {
    return poseShowing(pose, points, this.canvas.clientWidth, this.canvas.clientHeight);
  }

  /** Centres the thing, with its neighbours in view unless that would make it too small to read. */
  flyTo(thing) {
    const [x, y, z] = thing.top ?? thing.points[ARC_STEPS / 2];
    const tops = [...this.emphasis().near].map(({ top }) => top);
    const pose = this.poseShowing({ ...this.pose, x, y, z }, tops);
    this.fly({ ...pose, distance: clamp(pose.distance * 1.1, 30, thing.table ? 130 : Infinity) });
  }

  fly(to) {
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return this.jump(to);
    this.flight = { from: this.pose, to, start: performance.now() };
    this.repaint();
  }

  jump(pose) {
    this.flight = null;
    this.pose = pose;
    this.repaint();
  }

  emphasis() {
    const { chosen, pointed } = this;
    const lit = chosen && (chosen.arcs ?? [chosen]);
    const near = new Set((lit ?? []).flatMap((arc) => [arc.child, arc.parent]));
    if (chosen?.table) near.add(chosen);
    return { chosen, pointed, lit, near };
  }

  repaint() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.paint());
  }

  paint() {
    if (this.flight) {
      const { from, to, start } = this.flight;
      const elapsed = clamp((performance.now() - start) / FLIGHT_MILLISECONDS, 0, 1);
      this.pose = between(from, to, 1 - (1 - elapsed) ** 3);
      if (elapsed < 1) this.repaint();
      else this.flight = null;
    }
    const { canvas, palette } = this;
    const { clientWidth: width, clientHeight: height } = canvas;
    if (!width || !height) return;
    const [across, down] = [width, height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
    const context = canvas.getContext("2d");
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    const view = { context, palette, width, height, project: projection(this.pose, width, height) };
    this.picture = paintWorld(view, this.world, this.emphasis());
  }
}

let explorer;
document.addEventListener("pagechange", ({ detail: { page, detail } }) => {
  if (page.id === "explorer") (explorer ??= new Explorer(page)).follow(detail);
});
