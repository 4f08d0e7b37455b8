// A run's logs as rows, in which a node is its row of `nodes`.

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const bytesOf = rows => rows.reduce((total, row) => total + row.bytes, 0);
const at = (time, rows, end = "end_s") =>
  rows.filter(row => row.start_s <= time && time <= row[end]);

// Replace what one of Bokeh's sources shows.
function fill(source, rows) {
  const columns = Object.keys(source.data).map(name => [name, rows.map(row => row[name])]);
  source.data = Object.fromEntries(columns);
}

async function unpacked(text) {
  const bytes = new Blob([Uint8Array.from(atob(text), letter => letter.charCodeAt(0))]);
  return new Response(bytes.stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function readLogs(run) {
  for (const [log, table] of Object.entries(run.tables)) {
    const rows = (run[log] = Object.values(table)[0].map(() => ({})));
    for (const [name, values] of Object.entries(table)) {
      const isNode = facts.node_columns.includes(name);
      values.forEach((value, row) => (rows[row][name] = isNode ? run.nodes[value] : value));
    }
  }
  run.hopsOf = Map.groupBy(run.transfers, hop => hop.message);
  for (const layer of run.layers) {
    layer.rows = run[layer.table].filter((_, row) => layer.has[row]);
    for (const row of layer.rows) row.layer = layer; // the last that paints it
  }
}
