// The lanes: which nodes have one, the marks in view, and the mark under the pointer.

const THINNEST_PX = 2,
  REACH_PX = 4,
  NAME_PX = 12,
  NAME_LETTERS = 15;

// Give each node its lane, or -1. `only` is a set of nodes that takes the place of the filter.
function arrangeLanes(run, filter, grouping, only) {
  const nodes = run.tables.nodes;
  const words = filter
    .toLowerCase()
    .split(",")
    .map(word => word.trim())
    .filter(Boolean);
  const planeOf = n =>
    nodes.role[n] === "relay" || nodes.plane[n] === null
      ? null
      : `${nodes.group[n]} plane ${nodes.plane[n]}`;
  const names = n =>
    [
      nodes.node[n],
      nodes.group[n],
      nodes.role[n],
      nodes.platform[n],
      planeOf(n),
      `plane ${nodes.plane[n]}`,
    ].map(name => String(name).toLowerCase());
  // A word that is a whole name means just that, so that sat-1 does not bring sat-10.
  const everyName = new Set(words.length ? nodes.node.flatMap((_, n) => names(n)) : []);
  const matches = n =>
    words.some(word =>
      everyName.has(word) ? names(n).includes(word) : names(n)[0].includes(word),
    );
  const shown = indicesOf(nodes, n => (only ? only.has(n) : !words.length || matches(n)));
  const groups = [...new Set(nodes.group)];
  const byPlane = (a, b) =>
    groups.indexOf(nodes.group[a]) - groups.indexOf(nodes.group[b]) ||
    nodes.plane[a] - nodes.plane[b];
  shown.sort(
    (a, b) =>
      (nodes.role[b] === "relay") - (nodes.role[a] === "relay") ||
      (grouping === "nodes" ? 0 : byPlane(a, b)),
  );

  const borders = [];
  run.laneOf = new Int32Array(sizeOf(nodes)).fill(-1);
  run.lanes = [];
  run.isNarrowed = Boolean(only);
  shown.forEach((n, position) => {
    const plane = planeOf(n),
      samePlane = position > 0 && plane === planeOf(shown[position - 1]);
    if (grouping === "sorted" && !samePlane) borders.push(run.lanes.length);
    if (grouping !== "planes" || !plane || !samePlane) {
      run.lanes.push({name: (grouping === "planes" && plane) || nodes.node[n], nodes: []});
    }
    run.lanes.at(-1).nodes.push(n);
    run.laneOf[n] = run.lanes.length - 1;
  });
  const short = name =>
    name.length > NAME_LETTERS ? `${name.slice(0, 5)}…${name.slice(6 - NAME_LETTERS)}` : name;
  run.models.lane_names.data = {name: run.lanes.map(lane => short(lane.name))};
  run.models.borders.data = {y: borders};
  const count = Math.max(run.lanes.length, 1);
  run.models.lanes.y_range.setv({start: count, end: 0, bounds: [0, count]});
}

// What is in view. Where lanes are too thin to see, `share` neighbours are drawn as one.
function viewOf(run) {
  const {times, lanes} = run.models,
    {start: bottom, end: top} = lanes.y_range;
  const lanePx = lanes.frame_height / (bottom - top);
  return {
    left: times.start,
    right: times.end,
    top,
    bottom,
    lanePx,
    share: lanePx < 3 ? Math.ceil(7 / lanePx) : 1,
    pixel: (times.end - times.start) / lanes.inner_width,
  };
}

// Call `visit(row, lane, start, end)` for each of a layer's marks that touches a span of time.
function eachMark(run, layer, left, right, visit) {
  const table = run.tables[layer.table],
    [starts, ends] = layer.span.map(column => table[column]);
  const owners = layer.nodes.map(column => table[column]),
    only = layer.only && table[layer.only[0]];
  for (let row = 0; row < starts.length; row++) {
    if (starts[row] > right || ends[row] < left || starts[row] === null) continue;
    if (
      (only && only[row] !== layer.only[1]) ||
      (layer.label === "Acquisition" && starts[row] === ends[row])
    )
      continue;
    for (const nodes of owners)
      if (run.laneOf[nodes[row]] >= 0) visit(row, run.laneOf[nodes[row]], starts[row], ends[row]);
  }
}

// The contacts of many nodes together would fill their lane, and say nothing.
const layersIn = (run, view) =>
  run.layers.filter(layer => view.share === 1 || layer.table !== "contacts");

// Marks within a pixel of each other become one, so the work of painting is bounded by the screen.
function drawLanes(run) {
  const view = viewOf(run),
    {left, right, share, pixel} = view,
    shown = layersIn(run, view);
  for (const layer of run.layers) {
    const marks = {left: [], right: [], top: [], bottom: []},
      latest = [];
    const thinnest = pixel * THINNEST_PX * (layer.table === "spread" ? 2 : 1);
    if (shown.includes(layer))
      eachMark(run, layer, left, right, (_, lane, start, end) => {
        if (lane + 1 < view.top || lane > view.bottom) return;
        const band = Math.floor(lane / share),
          last = latest[band];
        start = Math.max(start, left);
        // Solid marks that are wide enough stop a pixel short, so that two in a row show as two.
        const isWide = layer.alpha === 1 && end - start > 3 * thinnest;
        end = Math.min(isWide ? end - pixel : Math.max(end, start + thinnest), right);
        if (start >= marks.left[last] && start <= marks.right[last] + (isWide ? 0 : pixel / 2)) {
          marks.right[last] = Math.max(marks.right[last], end);
          return;
        }
        latest[band] = marks.left.push(start) - 1;
        marks.right.push(end);
        marks.top.push((band + layer.stripe[0]) * share);
        marks.bottom.push((band + layer.stripe[1]) * share);
      });
    if (marks.left.length || run.models[layer.label].data.left.length)
      run.models[layer.label].data = marks;
  }
  const every = Math.ceil(NAME_PX / view.lanePx);
  run.models.lane_ticks.ticks = run.lanes
    .map((_, lane) => lane + 0.5)
    .filter((_, lane) => lane % every === 0);
  run.part(".note").textContent = !run.lanes.length
    ? "No node matches the filter."
    : run.isNarrowed
      ? "Only the lanes of the chosen path are shown. “Whole run” brings back the others."
      : share > 1
        ? `${share} lanes are drawn as one, without contacts. Filter, group or box-zoom to tell them apart.`
        : "";
}

// The mark nearest to a point: one that is painted later, and in the pointer's stripe, comes first.
function markAt(run, time, y) {
  const view = viewOf(run),
    reach = REACH_PX * view.pixel,
    [band, within] = [Math.floor(y / view.share), (y / view.share) % 1];
  let best = null;
  layersIn(run, view).forEach((layer, order) =>
    eachMark(run, layer, time - reach, time + reach, (row, lane, start, end) => {
      if (Math.floor(lane / view.share) !== band) return;
      const inStripe = layer.stripe[0] <= within && within <= layer.stripe[1];
      const away = Math.max(start - time, time - end, 0) / reach;
      const rank = (layer.alpha === 1 ? 100 + 10 * inStripe : order) - away;
      if (!best || rank > best.rank) best = {rank, layer, row: rowOf(run.tables[layer.table], row)};
    }),
  );
  return best;
}

function describeLanes(run, time, y) {
  const mark = markAt(run, time, y),
    lane = run.lanes[Math.floor(y)];
  if (mark) return describeRow(run, mark.layer, mark.row);
  if (!lane) return [];
  return lane.nodes.length > 1
    ? [lane.name, counted(lane.nodes.length, "node")]
    : describeNode(run, lane.nodes[0]);
}
