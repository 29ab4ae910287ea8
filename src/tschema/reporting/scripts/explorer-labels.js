// Names the islands and the blocks, the most important first. A label that finds no free room is left out.

const LABEL_HEIGHT = 18;
const LABEL_LIMIT = 160;
/** Below this many pixels for a unit, blocks are too small for a name to point at one of them. */
const LEGIBLE_SCALE = 12;
/** The controls at the top of the stage, and the key at its foot. */
const STAGE_INSET = { top: 52, bottom: 38 };

function overlap(one, other) {
  const apartAcross = one.x > other.x + other.width + 2 || other.x > one.x + one.width + 2;
  return !apartAcross && one.y <= other.y + other.height + 1 && other.y <= one.y + one.height + 1;
}

/** Returns the labels' boxes. `blocks` are those that were painted, from back to front. */
function paintLabels(view, islands, blocks, { near, chosen }) {
  const { context, palette } = view;
  const boxes = [];
  Object.assign(context, { textAlign: "center", textBaseline: "middle" });

  function label(text, at, lifts, { font, colour, fill, block }) {
    if (!at || boxes.length >= LABEL_LIMIT) return;
    context.font = font;
    const width = context.measureText(text).width + 10;
    const box = lifts
      .map((lift) => ({ x: at.x - width / 2, y: at.y - lift, width, height: LABEL_HEIGHT, block }))
      .find((choice) => onStage(choice, view) && !boxes.some((other) => overlap(choice, other)));
    if (!box) return;
    boxes.push(box);
    context.beginPath();
    context.roundRect(box.x, box.y, width, LABEL_HEIGHT, 4);
    Object.assign(context, { fillStyle: fill, globalAlpha: block === chosen ? 1 : 0.88 });
    context.fill();
    Object.assign(context, { fillStyle: colour, globalAlpha: 1 });
    context.fillText(text, at.x, box.y + LABEL_HEIGHT / 2 + 0.5);
  }

  function labelBlock(block) {
    const [colour, fill] = block === chosen ? [palette.ground, palette.text] : [palette.text, palette.raised];
    const style = { font: `11px ${palette.mono}`, colour, fill, block };
    label(block.table.name, view.project(block.top), [LABEL_HEIGHT + 6, -2], style);
  }

  const ranked = blocks.map(({ block }) => block).sort((one, other) => other.arcs.length - one.arcs.length);
  const close = ranked.filter((block) => near.has(block));
  close.sort((one, other) => (other === chosen) - (one === chosen)).forEach(labelBlock);
  for (const island of islands) {
    const hue = palette.hues[island.blocks[0].table.domain];
    const colour = `oklch(${palette.dark ? 84 : 42}% 0.09 ${hue})`;
    const style = { font: `600 13px ${palette.sans}`, colour, fill: palette.ground };
    label(island.domain.name, frontShore(island, view.project), [-8, -24], style);
  }
  if (!near.size) ranked.filter((block) => view.project(block.top).scale > LEGIBLE_SCALE).forEach(labelBlock);
  return boxes;
}

function onStage(box, { width, height }) {
  const fitsAcross = box.x >= 0 && box.x + box.width <= width;
  return fitsAcross && box.y >= STAGE_INSET.top && box.y + box.height <= height - STAGE_INSET.bottom;
}

/** The middle of the island's edge that is lowest in the picture. */
function frontShore({ x, z, halfWidth, halfDepth }, project) {
  const middles = [[x - halfWidth, z], [x + halfWidth, z], [x, z - halfDepth], [x, z + halfDepth]];
  const seen = middles.map(([across, along]) => project([across, -ISLAND_THICKNESS, along])).filter(Boolean);
  return seen.sort((one, other) => other.y - one.y)[0];
}
