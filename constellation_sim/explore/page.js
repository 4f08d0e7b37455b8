// Connect the controls and the pointer to the figures.

const CROSSING_MS = 30000; // Playing crosses the view in this time, so zooming in slows it down.
const control = id => document.getElementById(id);
let facts, times, cursor, playing;

const viewLength = () => times.end - times.start;
const lastTime = () => Math.max(...facts.runs.map(run => run.end_s));
const placeSlider = () => (control("slider").value = (cursor - times.start) / viewLength());
const showTip = lines => (control("tip").textContent = lines.filter(Boolean).join("\n"));

function moveCursor(time) {
  cursor = clamp(time, 0, lastTime());
  if (document.activeElement !== control("time")) control("time").value = +cursor.toFixed(3);
  placeSlider();
  for (const run of facts.runs) {
    run.models.curves_cursor.location = run.models.lanes_cursor.location = cursor;
    drawMap(run, cursor);
  }
}

function togglePlay() {
  control("play").textContent = playing ? "Play" : "Pause";
  if (playing) return void (playing = cancelAnimationFrame(playing));
  const last = () => Math.min(times.end, lastTime());
  if (cursor < times.start || cursor >= last()) moveCursor(times.start);
  const advance = (before, now) => {
    moveCursor(Math.min(cursor + ((now - (before ?? now)) / CROSSING_MS) * viewLength(), last()));
    if (cursor < last()) playing = requestAnimationFrame(next => advance(now, next));
    else togglePlay();
  };
  playing = requestAnimationFrame(now => advance(null, now));
}

// However often it is asked for, a run is drawn once before the next frame.
function redraw(run) {
  run.frame ??= requestAnimationFrame(() => {
    run.frame = null;
    drawLanes(run);
    drawCurves(run);
    placeSlider();
    showTip([]);
  });
}

// `only` is a set of nodes that takes the place of the filter.
function arrange(run, only) {
  const [filter, grouping] = [control("filter").value, control("grouping").value];
  const shown = only ? run.nodes.filter(node => only.has(node)) : filtered(run.nodes, filter);
  run.isNarrowed = Boolean(only);
  arrangeLanes(run, shown, grouping);
  drawPath(run);
  redraw(run);
}

function zoomToChoice(run) {
  const [first, last] = [run.path[0][0], run.path.at(-1)[0]];
  const margin = Math.max(0.04 * (last - first), 1e-5);
  const [start, end] = [first - margin, last + margin].map(time => clamp(time, ...times.bounds));
  times.setv({start, end});
  arrange(run, new Set(run.path.map(([, node]) => node)));
  moveCursor(first);
}

function placeTip({clientX, clientY}) {
  const {style, offsetWidth, offsetHeight} = control("tip");
  const above = clientY + 16 + offsetHeight > innerHeight;
  style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - offsetWidth - 20))}px`;
  style.top = `${above ? clientY - offsetHeight - 10 : clientY + 16}px`;
}

// `describe` and `choose` get the run, and the pointer's place in the figure's own units.
function follow(run, name, describe, choose) {
  const plot = run.models[name];
  const inside = (value, {start, end}) => (value - start) * (value - end) <= 0;
  const within = (x, y) => inside(x, plot.x_range) && inside(y, plot.y_range);
  plot.on_event("mousemove", ({x, y}) => showTip(within(x, y) ? describe(run, x, y) : []));
  plot.on_event("mouseleave", () => showTip([]));
  plot.on_event("tap", ({x, y}) => {
    if (!within(x, y)) return;
    choose(x, y);
    if (plot.x_range === times) moveCursor(x);
  });
}

function connect(run, models, section) {
  Object.assign(run, {models, path: [], part: selector => section.querySelector(selector)});
  readLogs(run);
  prepareCurves(run);
  arrange(run);
  const watched = [times, models.lanes.y_range, models.lanes.properties.inner_width];
  for (const each of watched) each.change.connect(() => redraw(run));

  const takeHop = mark => mark?.row?.hop && chooseMessage(run, mark.row.message);
  const takeRound = round => round && chooseRound(run, round.round);
  follow(run, "lanes", describeLanes, (x, y) => takeHop(markAt(run, x, y)));
  follow(run, "map", describeMap, (x, y) => takeHop(onMap(run, x, y)));
  follow(run, "curves", describeCurves, x => takeRound(roundAt(run, x)));
  for (const [name, choose] of Object.entries({round: chooseRound, message: chooseMessage})) {
    const input = run.part(`.${name}`);
    input.oninput = () => (input.value === "" ? show(run, {}) : choose(run, +input.value));
  }
  run.part(".zoom").onclick = () => zoomToChoice(run);
  run.part(".fault").oninput = () => drawMap(run, cursor);
}

// Bokeh calls this once its figures stand, with each run's models by name.
async function start(handles) {
  facts = await unpacked(control("facts").textContent);
  times = handles[0].times;
  const sections = document.querySelectorAll("section");
  facts.runs.forEach((run, index) => connect(run, handles[index], sections[index]));
  const whole = {start: times.start, end: times.end};
  const arrangeAll = () => facts.runs.forEach(run => arrange(run));
  control("filter").oninput = control("grouping").oninput = arrangeAll;
  control("whole").onclick = () => {
    times.setv(whole);
    arrangeAll();
  };
  control("slider").oninput = ({target}) => moveCursor(times.start + target.value * viewLength());
  control("time").oninput = ({target}) => moveCursor(+target.value);
  control("play").onclick = togglePlay;
  addEventListener("pointermove", placeTip);
  moveCursor(0);
  document.body.dataset.ready = "true";
}
