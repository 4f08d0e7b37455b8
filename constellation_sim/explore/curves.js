// The upper chart: rounds as bands, accuracy, and the bytes moved so far.

// How many of the sorted values are at most `value`.
function countUpTo(sorted, value) {
  let low = 0,
    high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

function prepareCurves(run) {
  const {transfers, scores} = run.tables;
  const order = indicesOf(transfers, () => true).sort(
    (a, b) => transfers.end_s[a] - transfers.end_s[b],
  );
  let total = 0;
  run.moved = {
    time_s: order.map(row => transfers.end_s[row]),
    bytes: order.map(row => (total += transfers.bytes[row])),
  };
  run.models.mb_range.setv({start: 0, end: (1.03 * total) / 1e6 || 1});
  for (const name of ["server_accuracy", "client_accuracy"]) {
    run.models[name].data = {x: scores.time_s, y: scores[name].map(score => score ?? NaN)};
  }
}

const movedBy = (run, time) => run.moved.bytes[countUpTo(run.moved.time_s, time) - 1] ?? 0;

function drawCurves(run) {
  const {left, right, pixel} = viewOf(run),
    rounds = run.tables.rounds,
    x = [];
  for (let time = Math.max(left, 0); time < Math.min(right, run.end_s); time += pixel) x.push(time);
  x.push(Math.min(right, run.end_s));
  run.models.moved.data = {x, y: x.map(time => movedBy(run, time) / 1e6)};
  const seen = row =>
    rounds.end_s[row] >= left &&
    rounds.start_s[row] <= right &&
    rounds.end_s[row] - rounds.start_s[row] > pixel;
  const bands = rowsOf(rounds, seen).map(({round, start_s, end_s}) => {
    const band = {
      left: Math.max(start_s, left),
      right: Math.min(end_s, right),
      alpha: round % 2 ? 0.2 : 0.07,
    };
    const label = [`Round ${round}`, `${round}`].find(
      text => (7 * text.length + 4) * pixel < band.right - band.left,
    );
    return {...band, label: label ?? ""};
  });
  run.models.round_bands.data = columnsOf(bands, "left right alpha label");
}

// Of rounds that overlap, the one that began last.
function roundAt(run, time) {
  const rounds = run.tables.rounds;
  return rowsOf(rounds, row => rounds.start_s[row] <= time && time <= rounds.end_s[row]).at(-1);
}

function describeCurves(run, time) {
  const round = roundAt(run, time),
    scores = run.tables.scores,
    scored = countUpTo(scores.time_s, time) - 1;
  const accuracies = ["server_accuracy", "client_accuracy"].filter(
    name => typeof scores[name][scored] === "number",
  );
  return [
    round
      ? `Round ${round.round}${round.phase ? `, phase ${round.phase}` : ""}`
      : "Outside any round",
    round && during(round.start_s, round.end_s),
    ...accuracies.map(name => `${facts.curves[name][0]}: ${percent(scores[name][scored])}`),
    `${megabytes(movedBy(run, time))} moved by ${clock(time, 3)}`,
  ];
}
