// The map at the cursor's time: nodes, open links, bytes in flight, and who knows which fault.

const DEGREES = 180 / Math.PI;
const wrapped = degrees => degrees - 360 * Math.round(degrees / 360);

// The longitude and latitude below a node, by Kepler's equation from its nearest set of elements.
function placeOf(track, step, time) {
  if (track?.site) return [wrapped(track.site[0]), track.site[1]];
  if (!track?.sets?.length || time > track.until_s) return [NaN, NaN];
  const nearest = Math.min(Math.round(time / step), track.sets.length - 1),
    since = time - nearest * step;
  const [e, inclination, ...angles] = track.sets[nearest];
  const [mean, perigee, node] = [0, 2, 4].map(at => angles[at] + angles[at + 1] * since);
  let eccentric = mean + 0.85 * e * Math.sign(Math.sin(mean));
  for (let turn = 0; turn < 6; turn++)
    eccentric -= (eccentric - e * Math.sin(eccentric) - mean) / (1 - e * Math.cos(eccentric));
  const u =
    perigee + Math.atan2(Math.sqrt(1 - e * e) * Math.sin(eccentric), Math.cos(eccentric) - e);
  return [
    wrapped(DEGREES * (node + Math.atan2(Math.cos(inclination) * Math.sin(u), Math.cos(u)))),
    DEGREES * Math.asin(Math.sin(inclination) * Math.sin(u)),
  ];
}

// A line that goes the short way round. Across the date line it is drawn from both sides.
function segments([x0, y0], [x1, y1], style) {
  const across = wrapped(x1 - x0),
    line = {x0, y0, x1: x0 + across, y1, ...style};
  return Math.abs(x1 - x0) > 180 ? [line, {...line, x0: x1 - across, x1}] : [line];
}

// Everything that is so at one time.
function momentOf(run, time) {
  const {contacts, transfers, messages, outages, events, spread} = run.tables;
  const now = (table, end = "end_s") =>
    rowsOf(table, row => table.start_s[row] <= time && time <= table[end][row]);
  const under = row =>
    messages.sent_s[row] <= time && time < messages.sent_s[row] + messages.latency_s[row];
  const travelling = new Map(
    rowsOf(messages, under).map(message => [message.message, {...message, holder: message.origin}]),
  );
  for (const row of indicesOf(
    transfers,
    row => transfers.start_s[row] <= time && travelling.has(transfers.message[row]),
  )) {
    const isAcross = run.lastOfHop[row] && transfers.arrival_s[row] <= time;
    travelling.get(transfers.message[row]).holder =
      transfers[isAcross ? "receiver" : "sender"][row];
  }
  return {
    time,
    open: now(contacts),
    sending: now(transfers, "arrival_s"),
    travelling: [...travelling.values()],
    down: new Set(
      now(outages)
        .filter(outage => !outage.link)
        .map(outage => outage.node),
    ),
    faults: now(events),
    known: rowsOf(spread, row => spread.known_s[row] !== null && spread.known_s[row] <= time),
  };
}

// Flag the transfers with which a message got across its hop, and not just part of the way.
function prepareMap(run) {
  const {transfers, messages} = run.tables,
    later = new Map();
  run.lastOfHop = [];
  for (let row = sizeOf(transfers) - 1; row >= 0; row--) {
    const message = transfers.message[row];
    run.lastOfHop[row] = transfers.hop[row] < (later.get(message) ?? messages.hops[message] + 1);
    later.set(message, transfers.hop[row]);
  }
}

function drawMap(run, time) {
  const moment = (run.moment = momentOf(run, time)),
    {nodes, spread} = run.tables,
    fault = run.part(".fault").value;
  const bytes = moment.travelling.reduce((sum, message) => sum + message.bytes, 0);
  const knowers = name => moment.known.filter(row => row.fault === name).map(row => row.node);
  const knowledge = [...new Set(spread.fault)].map(
    name =>
      ` ${name} is known to ${knowers(name).length} of ${spread.fault.filter(other => other === name).length}.`,
  );
  run.part(".status").textContent =
    time > run.end_s
      ? `The run ended at ${clock(run.end_s, 3)}.`
      : `At ${clock(time, 3)}: ${counted(moment.open.length, "open link")}, ${counted(moment.sending.length, "transfer")}, and` +
        ` ${megabytes(bytes)} on the way in ${counted(moment.travelling.length, "message")}.${knowledge.join("")}`;
  if (!run.tracks) return;

  const places = nodes.node.map((_, n) => placeOf(run.tracks.nodes[n], run.tracks.step_s, time));
  const holders = new Set(moment.travelling.map(message => message.holder));
  const [knowing, faulty] = [
    new Set(knowers(fault)),
    new Set(moment.faults.map(event => event.node)),
  ];
  const stateOf = n =>
    moment.down.has(n)
      ? "Out of service"
      : faulty.has(n)
        ? "Has a fault"
        : knowing.has(n)
          ? "Knows the fault"
          : ({client: "Client", relay: "Relay"}[nodes.role[n]] ?? "Router");
  run.models.places.data = columnsOf(
    places.map(([x, y], n) => {
      const isRelay = nodes.role[n] === "relay",
        onGround = run.tracks.nodes[n]?.site;
      const size = isRelay || onGround ? 11 : places.length > 300 ? 3.5 : 7;
      return {
        x,
        y,
        size,
        held: holders.has(n) ? size + 6 : NaN,
        colour: facts.node_colours[stateOf(n)],
        marker: onGround ? "triangle" : isRelay ? "square" : "circle",
      };
    }),
    "x y size held colour marker",
  );
  const alpha = Math.min(0.7, 3.5 / Math.sqrt(moment.open.length));
  run.models.open_links.data = columnsOf(
    moment.open.flatMap(({a, b}) => segments(places[a], places[b], {alpha})),
    "x0 y0 x1 y1 alpha",
  );
  const busy = moment.sending.map(hop => {
    const colour = layerOf(run, hop).colour,
      lines = segments(places[hop.sender], places[hop.receiver], {colour});
    const [{x0, y0, x1, y1}] = lines,
      done = (time - hop.start_s) / (hop.arrival_s - hop.start_s);
    return {lines, colour, x: wrapped(x0 + done * (x1 - x0)), y: y0 + done * (y1 - y0)};
  });
  run.models.busy_links.data = columnsOf(
    busy.flatMap(hop => hop.lines),
    "x0 y0 x1 y1 colour",
  );
  run.models.fronts.data = columnsOf(busy, "x y colour");
}

const layerOf = (run, hop) => run.layers.find(layer => layer.only?.[1] === hop.direction);

// What is at a point of the map: a node, or else a transfer, or else an open link.
function onMap(run, x, y) {
  const {
      map,
      places: {data: places},
    } = run.models,
    {sending, open} = run.moment;
  const reach = (1.5 * REACH_PX * (map.x_range.end - map.x_range.start)) / map.inner_width;
  const nearest = (items, distance) =>
    items
      .map(item => [distance(item), item])
      .filter(([away]) => away < reach)
      .sort((a, b) => a[0] - b[0])[0]?.[1];
  const toLink = (a, b) =>
    Math.min(
      ...segments([places.x[a], places.y[a]], [places.x[b], places.y[b]]).map(
        ({x0, y0, x1, y1}) => {
          const [dx, dy] = [x1 - x0, y1 - y0],
            along = Math.min(Math.max(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy), 0), 1);
          return Math.hypot(x0 + along * dx - x, y0 + along * dy - y);
        },
      ),
    );
  const node = nearest([...places.x.keys()], n => Math.hypot(places.x[n] - x, places.y[n] - y));
  if (node !== undefined) return {node};
  const hop = nearest(sending, hop => toLink(hop.sender, hop.receiver)),
    contact = nearest(open, ({a, b}) => toLink(a, b));
  return hop
    ? {layer: layerOf(run, hop), row: hop}
    : contact && {layer: run.layers[0], row: contact};
}

function describeMap(run, x, y) {
  const found = onMap(run, x, y),
    {travelling, known, faults, down} = run.moment;
  if (!found) return [];
  if (found.layer) return describeRow(run, found.layer, found.row);
  const held = travelling.filter(message => message.holder === found.node);
  const own = rows =>
    rows
      .filter(row => row.node === found.node)
      .map(row => row.fault)
      .join(", ");
  return [
    ...describeNode(run, found.node),
    down.has(found.node) && "Out of service",
    held.length &&
      `Holds ${counted(held.length, "message")}, of ${megabytes(held.reduce((sum, each) => sum + each.bytes, 0))}`,
    own(faults) && `Has ${own(faults)}`,
    own(known) && `Knows ${own(known)}`,
  ];
}
