// The map at the cursor's time: nodes, open links, bytes in flight, and who knows which fault.

const {sin, cos, atan2} = Math;
const DEGREES = 180 / Math.PI;
const wrapped = degrees => degrees - 360 * Math.round(degrees / 360);

// The longitude and latitude below a node, by Kepler's equation from its nearest set of elements.
function placeOf(track, step, time) {
  if (track?.site) return {x: wrapped(track.site[0]), y: track.site[1]};
  if (!track?.sets?.length || time > track.until_s) return {x: NaN, y: NaN};
  const nearest = Math.min(Math.round(time / step), track.sets.length - 1);
  const since = time - nearest * step;
  const [e, inclination, ...angles] = track.sets[nearest];
  const [mean, perigee, node] = [0, 2, 4].map(n => angles[n] + angles[n + 1] * since);
  let eccentric = mean + 0.85 * e * Math.sign(sin(mean));
  for (let turn = 0; turn < 6; turn++)
    eccentric -= (eccentric - e * sin(eccentric) - mean) / (1 - e * cos(eccentric));
  const u = perigee + atan2(Math.sqrt(1 - e * e) * sin(eccentric), cos(eccentric) - e);
  const x = wrapped(DEGREES * (node + atan2(cos(inclination) * sin(u), cos(u))));
  return {x, y: DEGREES * Math.asin(sin(inclination) * sin(u))};
}

// A line that goes the short way round. Across the date line it is drawn from both sides.
function segments({x: x0, y: y0}, {x: x1, y: y1}, more) {
  const across = wrapped(x1 - x0);
  const line = {x0, y0, x1: x0 + across, y1, ...more};
  return Math.abs(x1 - x0) > 180 ? [line, {...line, x0: x1 - across, x1}] : [line];
}

// Everything that is so at one time.
function momentOf(run, time) {
  const travelling = run.messages.filter(m => m.sent_s <= time && time < m.sent_s + m.latency_s);
  const holderOf = ({message, origin}) => {
    const hop = run.hopsOf.get(message)?.findLast(hop => hop.start_s <= time);
    return hop?.crosses && hop.arrival_s <= time ? hop.receiver : (hop?.sender ?? origin);
  };
  return {
    open: at(time, run.contacts),
    sending: at(time, run.transfers, "arrival_s"),
    travelling,
    held: Map.groupBy(travelling, holderOf),
    down: new Set(at(time, run.outages).map(outage => !outage.link && outage.node)),
    faults: at(time, run.events),
    known: run.spread.filter(row => row.known_s !== null && row.known_s <= time),
  };
}

function describeMoment(run, time) {
  if (time > run.end_s) return `The run ended at ${clock(run.end_s)}.`;
  const {open, sending, travelling, known} = run.moment;
  const knowledge = Array.from(
    Map.groupBy(run.spread, row => row.fault),
    ([fault, all]) =>
      ` ${fault} is known to ${known.filter(row => row.fault === fault).length} of ${all.length}.`,
  );
  const links = `${counted(open.length, "open link")}, ${counted(sending.length, "transfer")}`;
  const load = `${megabytes(bytesOf(travelling))} on the way in ${counted(travelling.length, "message")}`;
  return `At ${clock(time)}: ${links}, and ${load}.${knowledge.join("")}`;
}

function drawMap(run, time) {
  const {open, sending, held, down, faults, known} = (run.moment = momentOf(run, time));
  run.part(".status").textContent = describeMoment(run, time);
  if (!run.tracks) return;

  const fault = run.part(".fault").value;
  const states = Object.entries({
    "Out of service": down,
    "Has a fault": new Set(faults.map(event => event.node)),
    "Knows the fault": new Set(known.map(row => String(row.fault) === fault && row.node)),
  });
  run.nodes.forEach((node, n) => {
    const track = run.tracks.nodes[n];
    const role = {client: "Client", relay: "Relay"}[node.role] ?? "Router";
    const colour = facts.node_colours[states.find(([, nodes]) => nodes.has(node))?.[0] ?? role];
    const marker = track?.site ? "triangle" : role === "Relay" ? "square" : "circle";
    const size = marker !== "circle" ? 11 : run.nodes.length > 300 ? 3.5 : 7;
    const ring = held.has(node) ? size + 6 : NaN;
    Object.assign(node, placeOf(track, run.tracks.step_s, time), {colour, marker, size, ring});
  });
  const alpha = Math.min(0.7, 3.5 / Math.sqrt(open.length));
  const idle = open.flatMap(row => segments(row.a, row.b, {row, alpha}));
  const busy = sending.flatMap(row =>
    segments(row.sender, row.receiver, {row, colour: row.layer.colour}),
  );
  const fronts = sending.map(({sender: {x, y}, receiver, start_s, arrival_s, layer: {colour}}) => {
    const done = (time - start_s) / (arrival_s - start_s);
    return {x: wrapped(x + done * wrapped(receiver.x - x)), y: y + done * (receiver.y - y), colour};
  });
  run.lines = {idle, busy};
  const drawn = {places: run.nodes, open_links: idle, busy_links: busy, fronts};
  for (const [name, rows] of Object.entries(drawn)) fill(run.models[name], rows);
}

// What is at a point of the map: a node, or else a transfer, or else an open link.
function onMap(run, x, y) {
  const {x_range, inner_width} = run.models.map;
  const reach = (1.5 * REACH_PX * (x_range.end - x_range.start)) / inner_width;
  const nearest = (items, away) =>
    items.filter(item => away(item) < reach).sort((a, b) => away(a) - away(b))[0];
  const toLine = ({x0, y0, x1, y1}) => {
    const [dx, dy] = [x1 - x0, y1 - y0];
    const along = clamp(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy), 0, 1);
    return Math.hypot(x0 + along * dx - x, y0 + along * dy - y);
  };
  const node = nearest(run.nodes, node => Math.hypot(node.x - x, node.y - y));
  return node ? {node} : (nearest(run.lines.busy, toLine) ?? nearest(run.lines.idle, toLine));
}

function describeMap(run, x, y) {
  const {node, row} = onMap(run, x, y) ?? {};
  if (!node) return row ? describeRow(row.layer, row) : [];
  const {held, known, faults, down} = run.moment;
  const messages = held.get(node);
  const own = rows => rows.flatMap(row => (row.node === node ? row.fault : [])).join(", ");
  return [
    ...describeNode(node),
    down.has(node) && "Out of service",
    messages && `Holds ${counted(messages.length, "message")}, of ${megabytes(bytesOf(messages))}`,
    own(faults) && `Has ${own(faults)}`,
    own(known) && `Knows ${own(known)}`,
  ];
}
