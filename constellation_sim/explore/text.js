// Quantities and rows in words. Text reaches the page only as text nodes, so it stays text.

const DIGITS = [{maximumSignificantDigits: 3}, {maximumFractionDigits: 0}];
const number = value => value.toLocaleString("en", DIGITS[+(Math.abs(value) >= 100)]);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = share => `${(100 * share).toFixed(1)}%`;
const megabytes = bytes => `${number(bytes / 1e6)} MB`;

function duration(seconds) {
  const units = Object.entries({h: 3600, min: 60, s: 1});
  const small = seconds >= 1e-9 ? ["ms", 1e-3] : ["s", 1];
  const [name, size] = units.find(([, size]) => seconds >= 2 * size) ?? small;
  return `${number(seconds / size)}\u00a0${name}`;
}

function clock(seconds, decimals = 3) {
  const [whole, part] = Math.abs(seconds).toFixed(decimals).split(".");
  const two = value => String(Math.floor(value) % 60).padStart(2, "0");
  const fraction = `.${part}`.replace(/\.?0*$/, "");
  const sign = seconds < 0 ? "-" : "";
  return `${sign}${Math.floor(whole / 3600)}:${two(whole / 60)}:${two(whole)}${fraction}`;
}

const during = (start, end) => `${clock(start)} to ${clock(end)} (${duration(end - start)})`;
const when = time => (time === null ? "never" : `at ${clock(time)}`);

function describeNode({name, role, group, platform, plane}) {
  const known = Object.entries({group, platform, plane}).filter(([, value]) => value !== null);
  return [name, [role, ...known.map(pair => pair.join(" "))].join(", ")];
}

// The lines of a tip about a row of a layer's table. Those that are false are left out.
function describeRow({table, label, span: [start, end]}, row) {
  const span = during(row[start], row[end]);
  const name = row.node?.name;
  switch (table) {
    case "transfers": {
      const repeated = row.repeated_bytes ? `, ${number(row.repeated_bytes)} of them repeated` : "";
      return [
        `${label}: ${row.sender.name} → ${row.receiver.name}`,
        span,
        `${number(row.bytes)} bytes on ${row.link}${repeated}`,
        `Hop ${row.hop} of message ${row.message} (${row.kind}, round ${row.round})`,
      ];
    }
    case "contacts":
      return [`Contact: ${row.a.name} and ${row.b.name}, on ${row.link}`, span];
    case "compute":
      return [`Computing on ${name}: ${row.kind}, round ${row.round}`, span];
    case "outages":
      return [`Outage of ${name} (${row.cause})`, span, row.link && `On ${row.link}`];
    case "events": {
      const noticed = `Detected: ${when(row.alarm_s)}. Named: ${when(row.named_s)}.`;
      return [`Fault on ${name}: ${row.fault}`, span, noticed];
    }
    case "alarms":
      return [`Alarm on ${name}: ${row.diagnosis}`, span, row.is_false && "False alarm"];
    case "spread":
      return [
        `${name} knows ${row.fault} from ${clock(row.known_s)}`,
        `It began ${when(row.onset_s)}, and was labelled ${when(row.labelled_s)}`,
        row.recall !== null && `Last recall: ${percent(row.recall)}`,
      ];
  }
}
