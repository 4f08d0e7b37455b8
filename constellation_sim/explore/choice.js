// The chosen message or round: its tables, and its path through the lanes.

const MOST_ROWS = 300;

function element(tag, children, properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// `columns` has each heading, with how to write its cell. `action` gives what a row's click does.
function table(rows, columns, action = () => null) {
  const line = (tag, texts, onclick) => {
    const cells = texts.map(text => element(tag, [text ?? ""]));
    return element("tr", cells, {onclick, className: onclick ? "link" : ""});
  };
  const cellsOf = row => Object.values(columns).map(write => write(row));
  const lines = rows.slice(0, MOST_ROWS).map(row => line("td", cellsOf(row), action(row)));
  if (rows.length > MOST_ROWS)
    lines.push(line("td", [`and ${number(rows.length - MOST_ROWS)} more`]));
  return element("table", [line("th", Object.keys(columns)), ...lines]);
}

const TIMES = {Starts: row => clock(row.start_s), Takes: row => duration(row.end_s - row.start_s)};

function causesTable(secondsOf, total, more = {}) {
  const causes = Object.entries(facts.causes).map(([name, own]) => ({...own, s: secondsOf(name)}));
  const spent = causes.filter(cause => cause.s > 0).sort((a, b) => b.s - a.s);
  const times = {Time: cause => duration(cause.s), Share: cause => percent(cause.s / total)};
  return table(spent, {"Spent on": cause => cause.label, ...times, ...more});
}

// `inputs` has the number of the round or of the message, and `path` is a list of [time, node].
function show(run, inputs, path = [], ...parts) {
  run.path = path;
  run.part(".choice").replaceChildren(...parts);
  run.part(".zoom").disabled = !path.length;
  for (const name of ["round", "message"]) run.part(`.${name}`).value = inputs[name] ?? "";
  drawPath(run);
}

function drawPath({models, path}) {
  models.chosen.data = {x: path.map(([time]) => time), y: path.map(([, node]) => node.lane + 0.5)};
}

function chooseMessage(run, chosen) {
  const message = run.messages[chosen];
  if (!message) return show(run, {message: chosen}, [], `There is no message ${chosen}.`);
  const {origin, destination, kind, round, bytes, fate, sent_s, latency_s} = message;
  const hops = run.hopsOf.get(chosen) ?? [];
  const path = [[sent_s, origin]];
  for (const {crosses, sender, receiver, start_s, end_s, arrival_s} of hops)
    path.push([start_s, sender], crosses ? [arrival_s, receiver] : [end_s, sender]);
  path.push([sent_s + latency_s, fate === "delivered" ? destination : path.at(-1)[1]]);
  const about = `${kind}, round ${round}, ${number(bytes)} bytes, ${fate.replace("_", " ")}`;
  const ends = {From: hop => hop.sender.name, To: hop => hop.receiver.name, Link: hop => hop.link};
  const parts = [
    element("h3", [`Message ${chosen}: ${origin.name} → ${destination.name}`]),
    element("p", [`${about}. ${during(sent_s, sent_s + latency_s)}.`]),
    causesTable(cause => message[`${cause}_s`], latency_s),
    table(hops, {Hop: hop => hop.hop, ...ends, ...TIMES, Bytes: hop => number(hop.bytes)}),
  ];
  show(run, {message: chosen}, path, ...parts);
}

function chooseRound(run, chosen) {
  const round = run.rounds.find(round => round.round === chosen);
  if (!round) return show(run, {round: chosen}, [], `There is no round ${chosen}.`);
  const {start_s, end_s, participants} = round;
  const waits = run.chains.filter(wait => wait.round === chosen);
  const [seconds, path] = [{}, []];
  for (const {cause, node, peer, start_s, end_s} of waits) {
    seconds[cause] = (seconds[cause] ?? 0) + end_s - start_s;
    path.push([start_s, node], [end_s, cause === "propagation" ? peer : node]);
  }
  const columns = {
    ...TIMES,
    "Chain of waits": wait => facts.causes[wait.cause].label,
    Where: ({node, peer}) => (peer ? `${node.name} → ${peer.name}` : node.name),
    Message: wait => wait.message,
  };
  const follow = ({message}) => (message === null ? null : () => chooseMessage(run, message));
  const parts = [
    element("h3", [`Round ${chosen}`]),
    element("p", [`${during(start_s, end_s)}, with ${counted(participants ?? 0, "participant")}.`]),
    causesTable(cause => seconds[cause], end_s - start_s, {"Shortened by": cause => cause.remedy}),
    table(waits, columns, follow),
  ];
  show(run, {round: chosen}, path, ...parts);
}
