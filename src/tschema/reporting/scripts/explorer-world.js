// Places the schema in space: an island for each domain, a block on it for each table, an arc for each relationship.
// A point is [x, y, z], with y upwards and the islands' surface at y = 0.

const CELL_WIDTH = 3.7;
const CELL_DEPTH = 3.8;
const BLOCK_HALF = 0.6;
const SHORE = 0.15;
/** The water between islands. There is more in front, where an island's name goes. */
const STRAIT = { across: 1.1, along: 2.5 };
const ARC_STEPS = 18;

/** `aspect` is the width of the stage over its height: the islands spread out to suit it. */
function buildWorld(aspect) {
  const islands = schema.domains.map((domain) => ({ domain, blocks: [], ties: new Map() }));
  const blocks = schema.tables.map((table) => ({
    table,
    island: islands[table.domain],
    height: Math.min(3, 0.34 * Math.sqrt(table.columns.length) + 0.1),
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
  placeIslands(islands, aspect);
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
  island.across = Math.ceil(island.blocks.length / Math.round(Math.sqrt(island.blocks.length / 1.4)));
  island.halfWidth = (island.across * CELL_WIDTH) / 2 + SHORE;
  island.halfDepth = (Math.ceil(island.blocks.length / island.across) * CELL_DEPTH) / 2 + SHORE;
}

/** The best-connected island lies in the middle. Each next one lies alongside another, near those it is tied to. */
function placeIslands(islands, aspect) {
  const weight = (island) => [...island.ties.values()].reduce((sum, count) => sum + count, island.blocks.length);
  const placed = [];
  // A berth is a corner of open water, and the direction in which an island can extend from it.
  let berths = [{ x: 0, z: 0, right: 0, front: 0 }];
  for (const island of islands.toSorted((one, other) => weight(other) - weight(one))) {
    const { halfWidth, halfDepth } = island;
    const ties = [...island.ties].filter(([other]) => other.x !== undefined);
    const total = ties.reduce((sum, [, count]) => sum + count, 0);
    const spots = berths.map((berth) => {
      const [x, z] = [berth.x + berth.right * halfWidth, berth.z + berth.front * halfDepth];
      const reach = Math.max((Math.abs(x) + halfWidth) / aspect, (Math.abs(z) + halfDepth) * 0.85);
      const detour = ties.reduce((sum, [other, count]) => sum + count * Math.hypot(x - other.x, z - other.z), 0);
      return { x, z, halfWidth, halfDepth, cost: reach + 0.1 * Math.hypot(x, z) + (0.15 * detour) / (total || 1) };
    });
    const spot = spots.sort((one, other) => one.cost - other.cost).find((one) => !placed.some((other) => collide(one, other)));
    [island.x, island.z] = [spot.x, spot.z];
    placed.push(island);
    const open = (berth, other) => !collide({ ...berth, halfWidth: 0, halfDepth: 0 }, other);
    const added = berthsOf(island).filter((berth) => placed.every((other) => open(berth, other)));
    berths = [...berths.filter((berth) => open(berth, island)), ...added];
  }
}

function berthsOf({ x, z, halfWidth, halfDepth }) {
  return [-1, 1].flatMap((side) =>
    [-1, 1].flatMap((end) => [
      { x: x + side * (halfWidth + STRAIT.across), z: z + end * halfDepth, right: side, front: -end },
      { x: x + end * halfWidth, z: z + side * (halfDepth + STRAIT.along), right: -end, front: side },
    ]),
  );
}

function collide(one, other) {
  const across = Math.abs(one.x - other.x) - one.halfWidth - other.halfWidth;
  const along = Math.abs(one.z - other.z) - one.halfDepth - other.halfDepth;
  return across < STRAIT.across - 0.01 && along < STRAIT.along - 0.01;
}

/** The tallest stand at the back, where they hide nothing. Each leaves room for its name in front. */
function placeBlocks(island) {
  island.blocks
    .toSorted((one, other) => other.height - one.height)
    .forEach((block, place) => {
      block.x = island.x - island.halfWidth + SHORE + ((place % island.across) + 0.5) * CELL_WIDTH;
      block.z = island.z - island.halfDepth + SHORE + (Math.floor(place / island.across) + 0.36) * CELL_DEPTH;
      block.atBack = place < island.across;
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

/** Points that hold an island and all that stands on it. */
function outlineOf(island) {
  const tallest = island.blocks.reduce((one, other) => (other.height > one.height ? other : one));
  return [...corners(island, island.halfWidth, island.halfDepth, 0), tallest.top];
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
