// The chosen message or round: its tables, and its path through the lanes.

const MOST_ROWS = 300;

// A row is its cells, and may have a `message` that a click on it chooses.
function table(run, header, rows) {
  const line = (tag, cells, properties) =>
    element(
      "tr",
      cells.map(cell => element(tag, [cell])),
      properties,
    );
  const link = ({message}) =>
    Number.isInteger(message)
      ? {className: "link", onclick: () => chooseMessage(run, message)}
      : {};
  const more =
    rows.length > MOST_ROWS ? [line("td", [`and ${number(rows.length - MOST_ROWS)} more`])] : [];
  return element("table", [
    line("th", header),
    ...rows.slice(0, MOST_ROWS).map(row => line("td", row.cells, link(row))),
    ...more,
  ]);
}

function causesTable(run, seconds, total, withRemedy) {
  const rows = Object.entries(seconds)
    .filter(([, part]) => part > 0)
    .sort((a, b) => b[1] - a[1])
    .map(([name, part]) => {
      const {label, remedy} = facts.causes[name];
      return {
        cells: [label, duration(part), percent(part / total), ...(withRemedy ? [remedy] : [])],
      };
    });
  return table(run, ["Spent on", "Time", "Share", ...(withRemedy ? ["Shortened by"] : [])], rows);
}

// `path` is a list of [time, node].
function show(run, path, parts, inputs) {
  run.path = path;
  run.part(".choice").replaceChildren(...parts);
  run.part(".zoom").disabled = !path.length;
  for (const name of ["round", "message"]) run.part(`.${name}`).value = inputs[name] ?? "";
  drawPath(run);
}

function drawPath(run) {
  const y = run.path.map(([, node]) => (run.laneOf[node] < 0 ? NaN : run.laneOf[node] + 0.5));
  run.models.chosen.data = {x: run.path.map(([time]) => time), y};
}

function chooseMessage(run, chosen) {
  const {messages, transfers} = run.tables,
    name = node => nameOf(run, node);
  if (messages.message[chosen] === undefined)
    return show(run, [], [`There is no message ${chosen}.`], {message: chosen});
  const message = rowOf(messages, chosen),
    end = message.sent_s + message.latency_s;
  const rows = indicesOf(transfers, row => transfers.message[row] === chosen),
    hops = rows.map(row => rowOf(transfers, row));
  const path = [
    [message.sent_s, message.origin],
    ...hops.flatMap((hop, at) => [
      [hop.start_s, hop.sender],
      run.lastOfHop[rows[at]] ? [hop.arrival_s, hop.receiver] : [hop.end_s, hop.sender],
    ]),
  ];
  path.push([end, message.fate === "delivered" ? message.destination : path.at(-1)[1]]);
  const seconds = Object.fromEntries(
    Object.keys(facts.causes).map(cause => [cause, message[`${cause}_s`]]),
  );
  show(
    run,
    path,
    [
      element("h3", [`Message ${chosen}: ${name(message.origin)} → ${name(message.destination)}`]),
      element("p", [
        `${message.kind}, round ${message.round}, ${number(message.bytes)} bytes, ${message.fate.replace("_", " ")}.` +
          ` ${during(message.sent_s, end)}.`,
      ]),
      causesTable(run, seconds, message.latency_s),
      table(
        run,
        ["Hop", "From", "To", "Link", "Starts", "Takes", "Bytes"],
        hops.map(hop => ({
          cells: [
            hop.hop,
            name(hop.sender),
            name(hop.receiver),
            hop.link,
            clock(hop.start_s, 3),
            duration(hop.end_s - hop.start_s),
            number(hop.bytes),
          ],
        })),
      ),
    ],
    {message: chosen},
  );
}

function chooseRound(run, chosen) {
  const {rounds, chains} = run.tables,
    [round] = rowsOf(rounds, row => rounds.round[row] === chosen);
  if (!round) return show(run, [], [`There is no round ${chosen}.`], {round: chosen});
  const waits = rowsOf(chains, row => chains.round[row] === chosen),
    seconds = {};
  for (const wait of waits)
    seconds[wait.cause] = (seconds[wait.cause] ?? 0) + wait.end_s - wait.start_s;
  const path = waits.flatMap(wait => [
    [wait.start_s, wait.node],
    [wait.end_s, wait.cause === "propagation" ? wait.peer : wait.node],
  ]);
  const where = wait =>
    [wait.node, wait.peer]
      .filter(node => node !== null)
      .map(node => nameOf(run, node))
      .join(" → ");
  show(
    run,
    path,
    [
      element("h3", [`Round ${chosen}`]),
      element("p", [
        `${during(round.start_s, round.end_s)}, with ${counted(round.participants ?? 0, "participant")}.`,
      ]),
      causesTable(run, seconds, round.end_s - round.start_s, true),
      table(
        run,
        ["Starts", "Takes", "Chain of waits", "Where", "Message"],
        waits.map(wait => ({
          message: wait.message,
          cells: [
            clock(wait.start_s, 3),
            duration(wait.end_s - wait.start_s),
            facts.causes[wait.cause].label,
            where(wait),
            wait.message ?? "",
          ],
        })),
      ),
    ],
    {round: chosen},
  );
}
