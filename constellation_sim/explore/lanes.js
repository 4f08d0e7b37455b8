// The lanes: which nodes have one, the marks in view, and the mark under the pointer.

const [THINNEST_PX, REACH_PX, NAME_PX, NAME_LETTERS] = [2, 4, 12, 15];

const planeOf = ({role, group, plane}) =>
  role === "relay" || plane === null ? null : `${group} plane ${plane}`;

function filtered(nodes, filter) {
  const names = nodes.map(node => {
    const plane = node.plane !== null && `plane ${node.plane}`;
    const own = [node.name, node.group, node.role, node.platform, planeOf(node), plane];
    return own.filter(Boolean).map(name => String(name).toLowerCase());
  });
  const words = filter.split(",").flatMap(word => word.trim().toLowerCase() || []);
  // A word that is a whole name means just that, so that sat-1 does not bring sat-10.
  const whole = new Set(names.flat());
  const fits = (own, word) => (whole.has(word) ? own : own[0]).includes(word);
  return nodes.filter((_, n) => !words.length || words.some(word => fits(names[n], word)));
}

// Give the `shown` nodes their `lane`. The others have none.
function arrangeLanes(run, shown, grouping) {
  const groups = [...new Set(run.nodes.map(node => node.group))];
  const relaysFirst = (a, b) => (b.role === "relay") - (a.role === "relay");
  const byPlane = (a, b) => groups.indexOf(a.group) - groups.indexOf(b.group) || a.plane - b.plane;
  shown.sort((a, b) => relaysFirst(a, b) || (grouping === "nodes" ? 0 : byPlane(a, b)));
  const byLane = Map.groupBy(shown, node => (grouping === "planes" && planeOf(node)) || node);
  run.lanes = Array.from(byLane, ([key, nodes]) => ({name: key.name ?? key, nodes}));
  for (const node of run.nodes) node.lane = NaN;
  run.lanes.forEach(({nodes}, lane) => nodes.forEach(node => (node.lane = lane)));

  const short = name =>
    name.length > NAME_LETTERS ? `${name.slice(0, 5)}…${name.slice(6 - NAME_LETTERS)}` : name;
  const firsts = shown.filter((node, n) => !n || planeOf(node) !== planeOf(shown[n - 1]));
  run.models.lane_names.data = {name: run.lanes.map(lane => short(lane.name))};
  run.models.borders.data = {y: grouping === "sorted" ? firsts.map(node => node.lane) : []};
  const count = Math.max(run.lanes.length, 1);
  run.models.lanes.y_range.setv({start: count, end: 0, bounds: [0, count]});
}

// What is in view. Where lanes are too thin to see, `share` neighbours are drawn as one.
function viewOf(run) {
  const {y_range, frame_height, inner_width} = run.models.lanes;
  const [left, right, top, bottom] = [times.start, times.end, y_range.end, y_range.start];
  const lanePx = frame_height / (bottom - top);
  const share = lanePx < 3 ? Math.ceil(7 / lanePx) : 1;
  return {left, right, top, bottom, lanePx, share, pixel: (right - left) / inner_width};
}

// Call `visit(row, lane, start, end)` for each of a layer's marks that touches a span of time.
function eachMark(layer, {left, right, share}, visit) {
  // The contacts of many nodes together would fill their lane, and say nothing.
  if (share > 1 && layer.table === "contacts") return;
  for (const row of layer.rows) {
    const [start, end] = [row[layer.span[0]], row[layer.span[1]]];
    if (start > right || end < left) continue;
    for (const owner of layer.nodes)
      if (row[owner].lane >= 0) visit(row, row[owner].lane, start, end);
  }
}

// Marks within a pixel of each other become one, so the work of painting is bounded by the screen.
function marksOf(layer, view) {
  const {left, right, share, pixel} = view;
  const thinnest = pixel * THINNEST_PX * (layer.table === "spread" ? 2 : 1);
  const [marks, latest] = [[], []];
  eachMark(layer, view, (_, lane, start, end) => {
    if (lane + 1 < view.top || lane > view.bottom) return;
    start = Math.max(start, left);
    // Solid marks that are wide enough stop a pixel short, so that two in a row show as two.
    const isWide = layer.alpha === 1 && end - start > 3 * thinnest;
    end = Math.min(isWide ? end - pixel : Math.max(end, start + thinnest), right);
    const band = Math.floor(lane / share);
    const last = latest[band];
    if (last && start >= last.left && start <= last.right + (isWide ? 0 : pixel / 2)) {
      last.right = Math.max(last.right, end);
    } else {
      const [top, bottom] = layer.stripe.map(edge => (band + edge) * share);
      marks.push((latest[band] = {left: start, right: end, top, bottom}));
    }
  });
  return marks;
}

function drawLanes(run) {
  const view = viewOf(run);
  for (const layer of run.layers) fill(run.models[layer.label], marksOf(layer, view));
  const every = Math.ceil(NAME_PX / view.lanePx);
  run.models.lane_ticks.ticks = run.lanes.flatMap((_, lane) => (lane % every ? [] : lane + 0.5));
  const notes = [
    !run.lanes.length && "No node matches the filter.",
    run.isNarrowed &&
      "Only the lanes of the chosen path are shown. “Whole run” brings back the others.",
    view.share > 1 &&
      `${view.share} lanes are drawn as one, without contacts. Filter, group or box-zoom to tell them apart.`,
  ];
  run.part(".note").textContent = notes.find(Boolean) ?? "";
}

// The mark nearest to a point: one that is painted later, and in the pointer's stripe, comes first.
function markAt(run, time, y) {
  const {share, pixel} = viewOf(run);
  const [reach, band, within] = [REACH_PX * pixel, Math.floor(y / share), (y / share) % 1];
  let best;
  run.layers.forEach((layer, order) =>
    eachMark(layer, {left: time - reach, right: time + reach, share}, (row, lane, start, end) => {
      if (Math.floor(lane / share) !== band) return;
      const inStripe = layer.stripe[0] <= within && within <= layer.stripe[1];
      const away = Math.max(start - time, time - end, 0) / reach;
      const rank = (layer.alpha === 1 ? 100 + 10 * inStripe : order) - away;
      if (!best || rank > best.rank) best = {rank, layer, row};
    }),
  );
  return best;
}

function describeLanes(run, time, y) {
  const mark = markAt(run, time, y);
  if (mark) return describeRow(mark.layer, mark.row);
  const {name, nodes = []} = run.lanes[Math.floor(y)] ?? {};
  return nodes.length > 1 ? [name, counted(nodes.length, "node")] : nodes.flatMap(describeNode);
}
