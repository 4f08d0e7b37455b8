// The upper chart: rounds as bands, accuracy, and the bytes moved so far.

const ACCURACIES = ["server_accuracy", "client_accuracy"];

function prepareCurves(run) {
  let total = 0;
  const ended = run.transfers.toSorted((a, b) => a.end_s - b.end_s);
  const steps = [{end_s: 0, bytes: 0}, ...ended, {end_s: run.end_s, bytes: 0}];
  run.moved = steps.map(({end_s, bytes}) => ({x: end_s, y: (total += bytes) / 1e6}));
  run.models.mb_range.setv({start: 0, end: (1.03 * total) / 1e6 || 1});
  for (const name of ACCURACIES) {
    const points = run.scores.map(score => ({x: score.time_s, y: score[name] ?? NaN}));
    fill(run.models[name], points);
  }
}

function drawCurves(run) {
  const {left, right, pixel} = viewOf(run);
  // The last step in each pixel stands for the others, as it does on each side of the view.
  const inView = x => clamp(x, left - 2 * pixel, right + 2 * pixel);
  const steps = Map.groupBy(run.moved, ({x}) => Math.floor(inView(x) / pixel)).values();
  const points = Array.from(steps, own => ({x: inView(own.at(-1).x), y: own.at(-1).y}));
  fill(run.models.moved, points);
  const bands = run.rounds.flatMap(({round, start_s, end_s}) => {
    if (end_s < left || start_s > right || end_s - start_s <= pixel) return [];
    const band = {left: Math.max(start_s, left), right: Math.min(end_s, right)};
    const fits = text => (7 * text.length + 4) * pixel < band.right - band.left;
    const label = [`Round ${round}`, `${round}`].find(fits) ?? "";
    return {...band, label, alpha: round % 2 ? 0.2 : 0.07};
  });
  fill(run.models.round_bands, bands);
}

// Of rounds that overlap, the one that began last.
const roundAt = (run, time) => at(time, run.rounds).at(-1);

function describeCurves(run, time) {
  const {round, phase, start_s, end_s} = roundAt(run, time) ?? {};
  const named = `, ${phase}`.replace(/^, (phase )?/, ", phase ");
  const score = run.scores.findLast(score => score.time_s <= time);
  const scored = ACCURACIES.filter(name => typeof score?.[name] === "number");
  return [
    round ? `Round ${round}${phase ? named : ""}` : "Outside any round",
    round && during(start_s, end_s),
    ...scored.map(name => `${facts.curves[name][0]}: ${percent(score[name])}`),
    `${number(run.moved.findLast(({x}) => x <= time)?.y ?? 0)} MB moved by ${clock(time)}`,
  ];
}
