// Quantities and rows in words. Text reaches the page only as text nodes, so it stays text.

const number = (value, digits = 3) =>
  value.toLocaleString(
    "en",
    Math.abs(value) >= 100 ? {maximumFractionDigits: 0} : {maximumSignificantDigits: digits},
  );
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = share => `${(100 * share).toFixed(1)}%`;
const megabytes = bytes => `${number(bytes / 1e6)} MB`;

function duration(seconds) {
  const units = [
    ["h", 3600, 7200],
    ["min", 60, 120],
    ["s", 1, 1],
    ["ms", 1e-3, 1e-9],
    ["s", 1, -Infinity],
  ];
  const [name, size] = units.find(([, , least]) => seconds >= least);
  return `${number(seconds / size)}\u00a0${name}`;
}

function clock(seconds, decimals = 6) {
  const [whole, part] = Math.abs(seconds).toFixed(decimals).split(".");
  const two = value => String(Math.floor(value) % 60).padStart(2, "0");
  const fraction = `.${part}`.replace(/\.?0*$/, "");
  return `${seconds < 0 ? "-" : ""}${Math.floor(whole / 3600)}:${two(whole / 60)}:${two(whole)}${fraction}`;
}

const during = (start, end) => `${clock(start, 3)} to ${clock(end, 3)} (${duration(end - start)})`;
const when = time => (time === null ? "never" : `at ${clock(time, 3)}`);

function element(tag, children = [], properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function legendKey(label, background, opacity = 1) {
  const swatch = element("i");
  Object.assign(swatch.style, {background, opacity});
  return element("span", [swatch, label]);
}

// A table is an object of columns.
const rowOf = (table, index) =>
  Object.fromEntries(Object.entries(table).map(([name, column]) => [name, column[index]]));
const sizeOf = table => Object.values(table)[0].length;
const columnsOf = (rows, names) =>
  Object.fromEntries(names.split(" ").map(name => [name, rows.map(row => row[name])]));

function indicesOf(table, test) {
  const found = [];
  for (let index = 0, size = sizeOf(table); index < size; index++)
    if (test(index)) found.push(index);
  return found;
}

const rowsOf = (table, test = () => true) =>
  indicesOf(table, test).map(index => rowOf(table, index));
const nameOf = (run, node) => run.tables.nodes.node[node];

function describeNode(run, index) {
  const node = rowOf(run.tables.nodes, index);
  const facts = [
    node.role,
    node.group && `group ${node.group}`,
    node.platform && `platform ${node.platform}`,
    node.plane !== null && `plane ${node.plane}`,
  ];
  return [node.node, facts.filter(Boolean).join(", ")];
}

function describeRow(run, layer, row) {
  const name = node => nameOf(run, node);
  const span = () => during(row[layer.span[0]], row[layer.span[1]]);
  switch (layer.table) {
    case "transfers": {
      const message = rowOf(run.tables.messages, row.message);
      const repeated = row.repeated_bytes ? `, ${number(row.repeated_bytes)} of them repeated` : "";
      return [
        `${layer.label}: ${name(row.sender)} → ${name(row.receiver)}`,
        span(),
        `${number(row.bytes)} bytes on ${row.link}${repeated}`,
        `Hop ${row.hop} of message ${row.message} (${message.kind}, round ${message.round})`,
      ];
    }
    case "contacts":
      return [`Contact: ${name(row.a)} and ${name(row.b)}, on ${row.link}`, span()];
    case "compute":
      return [`Computing on ${name(row.node)}: ${row.kind}, round ${row.round}`, span()];
    case "outages":
      return [`Outage of ${name(row.node)} (${row.cause})`, span(), row.link && `On ${row.link}`];
    case "events":
      return [
        `Fault on ${name(row.node)}: ${row.fault}`,
        span(),
        `Detected: ${when(row.alarm_s)}. Named: ${when(row.named_s)}.`,
      ];
    case "alarms":
      return [
        `Alarm on ${name(row.node)}: ${row.diagnosis}`,
        span(),
        row.is_false && "False alarm",
      ];
    case "spread":
      return [
        `${name(row.node)} knows ${row.fault} from ${clock(row.known_s, 3)}`,
        `It began ${when(row.onset_s)}, and was labelled ${when(row.labelled_s)}`,
        row.recall !== null && `Last recall: ${percent(row.recall)}`,
      ];
  }
}
