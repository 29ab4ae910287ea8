// Places the schema in space: an island for each domain, a block on it for each table, an arc for each relationship.
// A point is [x, y, z], with y upwards and the islands' surface at y = 0.

const CELL_WIDTH = 2.7;
const CELL_DEPTH = 2.3;
const BLOCK_HALF = 0.55;
const SHORE = 0.35;
const STRAIT = 2.6;
const ARC_STEPS = 18;

function buildWorld() {
  const islands = schema.domains.map((domain) => ({ domain, blocks: [], ties: new Map() }));
  const blocks = schema.tables.map((table) => ({
    table,
    island: islands[table.domain],
    height: Math.min(4.5, 0.38 * Math.sqrt(table.columns.length) + 0.1),
    arcs: [],
  }));
  const arcs = schema.relationships.map((relationship) => ({
    relationship,
    child: blocks[relationship.child],
    parent: blocks[relationship.parent],
  }));
  for (const block of blocks) block.island.blocks.push(block);
  for (const arc of arcs) {
    for (const block of new Set([arc.child, arc.parent])) block.arcs.push(arc);
    tieIslands(arc.child.island, arc.parent.island);
  }

  islands.forEach(measureIsland);
  placeIslands(islands);
  islands.forEach(placeBlocks);
  for (const block of blocks) shapeArcs(block);
  return { islands, blocks, arcs };
}

function tieIslands(one, other) {
  if (one === other) return;
  one.ties.set(other, (one.ties.get(other) ?? 0) + 1);
  other.ties.set(one, (other.ties.get(one) ?? 0) + 1);
}

function measureIsland(island) {
  island.across = Math.ceil(Math.sqrt(island.blocks.length));
  island.halfWidth = (island.across * CELL_WIDTH) / 2 + SHORE;
  island.halfDepth = (Math.ceil(island.blocks.length / island.across) * CELL_DEPTH) / 2 + SHORE;
}

/** The best-connected island takes the middle of a grid, and each next one the free cell nearest to its neighbours. */
function placeIslands(islands) {
  const across = Math.ceil(Math.sqrt(islands.length));
  const down = Math.ceil(islands.length / across);
  const free = Array.from({ length: across * down }, (_, cell) => [cell % across, Math.floor(cell / across)]);
  const weight = (island) => [...island.ties.values()].reduce((sum, count) => sum + count, 0);
  const apart = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);
  for (const island of islands.toSorted((one, other) => weight(other) - weight(one))) {
    const placed = [...island.ties].filter(([other]) => other.cell);
    const costs = free.map((cell) =>
      placed.reduce(
        (sum, [other, count]) => sum + count * apart(cell, other.cell),
        apart(cell, [(across - 1) / 2, (down - 1) / 2]),
      ),
    );
    [island.cell] = free.splice(costs.indexOf(Math.min(...costs)), 1);
  }
  const xs = gridLines(islands, 0, across, "halfWidth");
  const zs = gridLines(islands, 1, down, "halfDepth");
  for (const island of islands) [island.x, island.z] = [xs[island.cell[0]], zs[island.cell[1]]];
}

/** The middle of each row or column of the grid, with room for its largest island. */
function gridLines(islands, axis, count, half) {
  const halves = new Array(count).fill(0);
  for (const island of islands) halves[island.cell[axis]] = Math.max(halves[island.cell[axis]], island[half]);
  let edge = 0;
  const middles = halves.map((size) => (edge += 2 * size + STRAIT) - size - STRAIT);
  return middles.map((middle) => middle - (edge - STRAIT) / 2);
}

/** The tallest stand at the back, where they hide nothing. */
function placeBlocks(island) {
  island.blocks
    .toSorted((one, other) => other.height - one.height)
    .forEach((block, place) => {
      block.x = island.x - island.halfWidth + SHORE + ((place % island.across) + 0.5) * CELL_WIDTH;
      block.z = island.z - island.halfDepth + SHORE + (Math.floor(place / island.across) + 0.5) * CELL_DEPTH;
      block.top = [block.x, block.height, block.z];
    });
}

/** The arcs that start at a block. Several to the same parent rise to different heights. */
function shapeArcs(block) {
  const earlier = new Map();
  for (const arc of block.arcs.filter((candidate) => candidate.child === block)) {
    const twins = earlier.get(arc.parent) ?? 0;
    earlier.set(arc.parent, twins + 1);
    const [from, to] = [block.top, arc.parent.top];
    const rise = 0.7 + 0.17 * Math.hypot(to[0] - from[0], to[2] - from[2]) + 0.45 * twins;
    arc.points = Array.from({ length: ARC_STEPS + 1 }, (_, step) => {
      const along = step / ARC_STEPS;
      const [x, y, z] = from.map((start, axis) => start + (to[axis] - start) * along);
      const loop = arc.parent === block ? 0.45 * Math.sin(2 * Math.PI * along) : 0;
      return [x + loop, y + 4 * rise * along * (1 - along), z];
    });
  }
}

/** The corners of a level rectangle, clockwise from above. */
function corners({ x, z }, halfWidth, halfDepth, y) {
  return [
    [x - halfWidth, y, z - halfDepth],
    [x + halfWidth, y, z - halfDepth],
    [x + halfWidth, y, z + halfDepth],
    [x - halfWidth, y, z + halfDepth],
  ];
}
