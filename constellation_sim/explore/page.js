// Unpack the logs, and connect the controls and the pointer to the figures.

const CROSSING_MS = 30000; // Playing crosses the view in this time, so zooming in slows it down.
const control = id => document.getElementById(id);
let facts,
  times,
  cursor = 0,
  playing = null;

async function unpacked() {
  const bytes = Uint8Array.from(atob(control("facts").textContent), letter => letter.charCodeAt(0));
  return new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")),
  ).json();
}

// However often it is asked for, `work` is done once before the next frame.
function onceAFrame(work) {
  let asked = false;
  return () => {
    if (!asked)
      requestAnimationFrame(() => {
        asked = false;
        work();
      });
    asked = true;
  };
}

const placeSlider = () =>
  (control("slider").value = (cursor - times.start) / (times.end - times.start));

function moveCursor(time) {
  cursor = Math.min(Math.max(time, 0), Math.max(...facts.runs.map(run => run.end_s)));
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
  const last = () => Math.min(times.end, Math.max(...facts.runs.map(run => run.end_s)));
  if (cursor < times.start || cursor >= last()) moveCursor(times.start);
  const advance = before =>
    (playing = requestAnimationFrame(now => {
      moveCursor(
        Math.min(
          cursor + ((now - (before ?? now)) / CROSSING_MS) * (times.end - times.start),
          last(),
        ),
      );
      if (cursor < last()) advance(now);
      else togglePlay();
    }));
  advance();
}

function arrange(run, only) {
  arrangeLanes(run, control("filter").value, control("grouping").value, only);
  drawPath(run);
  run.redraw();
}

function zoomToChoice(run) {
  const [start, end] = [run.path[0][0], run.path.at(-1)[0]],
    margin = Math.max(0.04 * (end - start), 1e-5);
  times.setv({
    start: Math.max(start - margin, times.bounds[0]),
    end: Math.min(end + margin, times.bounds[1]),
  });
  arrange(run, new Set(run.path.map(([, node]) => node)));
  moveCursor(start);
}

function showTip(lines) {
  control("tip").textContent = lines.filter(Boolean).join("\n");
}

function placeTip({clientX, clientY}) {
  const tip = control("tip"),
    above = clientY + 16 + tip.offsetHeight > innerHeight;
  tip.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${above ? clientY - tip.offsetHeight - 10 : clientY + 16}px`;
}

// `describe` and `choose` get the pointer's place in the figure's own units.
function follow(plot, describe, choose) {
  const inside = (value, {start, end}) => (value - start) * (value - end) <= 0;
  const within = ({x, y}) => inside(x, plot.x_range) && inside(y, plot.y_range);
  plot.on_event("mousemove", event => showTip(within(event) ? describe(event.x, event.y) : []));
  plot.on_event("mouseleave", () => showTip([]));
  plot.on_event("tap", event => within(event) && choose(event.x, event.y));
}

function fillLegends(run) {
  const isUsed = layer => {
    let used = false;
    eachMark(run, layer, -Infinity, Infinity, () => (used = true));
    return used;
  };
  const curves = Object.entries(facts.curves).filter(
    ([name]) => run.tables.scores[name]?.some(score => score !== null) ?? true,
  );
  run
    .part(".marks")
    .append(
      ...curves.map(([, key]) => legendKey(...key)),
      ...run.layers
        .filter(isUsed)
        .map(layer => legendKey(layer.label, layer.colour, Math.max(layer.alpha, 0.25))),
    );
  const {spread, events} = run.tables,
    faults = [...new Set(spread.fault)];
  const states = Object.entries(facts.node_colours).slice(
    0,
    faults.length || sizeOf(events) ? undefined : -2,
  );
  run
    .part(".states")
    .append(
      ...states.map(key => legendKey(...key)),
      ...["▲ On the ground", "◯ Holds a message", "◆ Bytes in flight"].map(key =>
        element("span", [key]),
      ),
    );
  run.part(".fault").append(...faults.map(fault => new Option(fault, fault)));
  run.part(".fault").parentElement.hidden = !faults.length;
  run.part(".world").hidden = !run.tracks;
}

function connect(run, models, section) {
  Object.assign(run, {models, path: [], part: selector => section.querySelector(selector)});
  run.redraw = onceAFrame(() => {
    drawLanes(run);
    drawCurves(run);
    placeSlider();
    showTip([]);
  });
  prepareCurves(run);
  prepareMap(run);
  arrange(run);
  fillLegends(run);
  for (const model of [times, models.lanes.y_range]) model.change.connect(run.redraw);
  models.lanes.properties.inner_width.change.connect(run.redraw);

  const chooseHop = mark =>
    mark?.layer?.table === "transfers" && (chooseMessage(run, mark.row.message), true);
  follow(
    models.lanes,
    (x, y) => describeLanes(run, x, y),
    (x, y) => {
      chooseHop(markAt(run, x, y));
      moveCursor(x);
    },
  );
  follow(
    models.map,
    (x, y) => describeMap(run, x, y),
    (x, y) => chooseHop(onMap(run, x, y)),
  );
  follow(
    models.curves,
    x => describeCurves(run, x),
    x => {
      if (roundAt(run, x)) chooseRound(run, roundAt(run, x).round);
      moveCursor(x);
    },
  );
  for (const [name, choose] of [
    [".round", chooseRound],
    [".message", chooseMessage],
  ]) {
    run.part(name).oninput = ({target}) =>
      target.value === "" ? show(run, [], [], {}) : choose(run, +target.value);
  }
  run.part(".zoom").onclick = () => zoomToChoice(run);
  run.part(".fault").oninput = () => drawMap(run, cursor);
}

// Bokeh calls this once its figures stand, with each run's models by name.
async function start(handles) {
  facts = await unpacked();
  times = handles[0].times;
  const whole = {start: times.start, end: times.end},
    sections = document.querySelectorAll("section");
  facts.runs.forEach((run, index) => connect(run, handles[index], sections[index]));
  const arrangeAll = () => facts.runs.forEach(run => arrange(run));
  control("filter").oninput = control("grouping").oninput = arrangeAll;
  control("whole").onclick = () => {
    times.setv(whole);
    arrangeAll();
  };
  control("slider").oninput = ({target}) =>
    moveCursor(times.start + target.value * (times.end - times.start));
  control("time").oninput = ({target}) => moveCursor(+target.value);
  control("play").onclick = togglePlay;
  addEventListener("pointermove", placeTip);
  moveCursor(0);
  document.body.dataset.ready = "true";
}
