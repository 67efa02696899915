// The slider, the chart, the switches and the camera.

const byId = (id) => document.getElementById(id);

async function unzipped(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function drawChart(game, last) {
  const add = (name, attributes) => {
    const element = document.createElementNS(byId("chart").namespaceURI, name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    return byId("chart").appendChild(element);
  };
  const all = game.scores.flat();
  const low = all.reduce((a, b) => Math.min(a, b), 0), high = all.reduce((a, b) => Math.max(a, b), low + 1);
  game.scores.forEach((scores, team) => add("polyline", {
    points: scores.map((score, step) => [1000 * step / (last || 1), 97 - 94 * (score - low) / (high - low)]).join(" "),
    stroke: game.colours[game.teamColours[team]],
    "stroke-dasharray": team ? "6 3" : "none",
  }));
  return add("line", { y2: 100, stroke: game.colours.muted });
}

function addSwitches(game, changed) {
  const box = (name, tick) => {
    const input = Object.assign(document.createElement("input"), { type: "checkbox", title: name });
    input.setAttribute("aria-label", name);
    input.onchange = () => tick(input.checked);
    return input;
  };
  for (const layer of [...game.layers].reverse()) {
    const row = byId("layers").appendChild(document.createElement("div"));
    const show = (teams) => {
      layer.shown = teams;
      whole.checked = teams.length > 0;
      each.forEach((input, n) => (input.checked = teams.includes(game.teams[n])));
      changed();
    };
    const whole = box(layer.name, (on) => show(on ? game.teams : []));
    const each = (layer.teams === "together" ? [] : game.teams).map((team, n) => {
      const input = box(`${layer.name}:${team}`, (on) =>
        show(game.teams.filter((other) => (other === team ? on : layer.shown.includes(other)))));
      input.style.accentColor = game.colours[game.teamColours[n]];
      return input;
    });
    row.appendChild(document.createElement("label")).append(whole, ` ${layer.name}`);
    row.append(...each);
    show(layer.shown);
  }
}

function start(game) {
  const painter = new Painter(game), map = byId("map"), last = game.scores[0].length - 1;
  const cursor = drawChart(game, last), [homeX, homeY, homeScale, homeWidth, homeHeight] = game.camera;
  const xs = painter.nodes.map(([x]) => x), ys = painter.nodes.map(([, y]) => y);
  const span = (values) => values.reduce((a, b) => Math.max(a, b)) - values.reduce((a, b) => Math.min(a, b));
  const across = Math.min(homeWidth / homeScale, span(xs) / 0.9), up = Math.min(homeHeight / homeScale, span(ys) / 0.9);
  let time = 0, playing = false, before = null, asked = false, moved = null;

  const camera = () => moved ?? { x: homeX, y: homeY, scale: Math.min(map.clientWidth / across, map.clientHeight / up, 1e9) };
  const changed = () => {
    if (!asked) requestAnimationFrame(frame);
    asked = true;
  };
  const play = (on) => {
    if (on && time >= last) time = 0;
    [playing, before, byId("play").textContent] = [on, null, on ? "Pause" : "Play"];
    if (!on) time = Math.floor(time);
    changed();
  };
  const seek = (step) => {
    time = Math.max(0, Math.min(last, Math.round(step)));
    play(false);
  };

  function frame(now) {
    asked = false;
    if (playing) {
      time = Math.min(last, time + Math.min(0.25, (now - (before ?? now)) / 1000) * byId("speed").value);
      before = now;
      time < last ? changed() : play(false);
    }
    const step = Math.floor(time), [width, height] = [map.clientWidth, map.clientHeight];
    const pixel = Math.max(0.85, Math.min(width, height) / 720);
    if (width && height) painter.draw(map, { ...camera(), width, height, pixel, step, phase: time - step, viewer: byId("viewer").value });
    byId("time").value = step;
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, 1000 * time / (last || 1));
    const scores = game.scores.map((each) => +each[step].toFixed(2)).join(" : ");
    byId("readout").textContent = `Step ${game.firstStep + step}, ${scores}`;
  }

  for (const speed of [...new Set([1, 3, 6, 12, 30, 100, game.speed])].sort((a, b) => a - b)) {
    byId("speed").add(new Option(`${speed} steps/s`, speed, false, speed === game.speed));
  }
  Object.assign(byId("time"), { max: last, oninput: (event) => seek(event.target.value) });
  Object.assign(byId("viewer"), { value: game.viewer, onchange: changed });
  byId("play").onclick = () => play(!playing);
  byId("fit").onclick = () => ((moved = null), changed());
  byId("chart").onclick = (event) => {
    const { left, width } = byId("chart").getBoundingClientRect();
    seek(last * (event.clientX - left) / width);
  };
  document.onkeydown = (event) => {
    const act = { " ": () => play(!playing), ArrowLeft: () => seek(Math.ceil(time) - 1), ArrowRight: () => seek(Math.floor(time) + 1) }[event.key];
    if (act && event.target === document.body) event.preventDefault(), act();
  };

  // Moves the map from under one pixel to under another, and zooms there.
  const carry = ([fromX, fromY], [toX, toY], factor) => {
    const { x, y, scale } = camera(), closer = Math.min(Math.max(scale * factor, homeScale / 50), homeScale * 5000);
    const [middleX, middleY] = [map.clientWidth / 2, map.clientHeight / 2];
    moved = { x: x + (fromX - middleX) / scale - (toX - middleX) / closer, y: y - (fromY - middleY) / scale + (toY - middleY) / closer, scale: closer };
    changed();
  };
  const fingers = new Map(), placeOf = (event) => [event.offsetX, event.offsetY];
  map.onpointerdown = (event) => (map.setPointerCapture(event.pointerId), fingers.set(event.pointerId, placeOf(event)));
  map.onpointerup = map.onpointercancel = (event) => fingers.delete(event.pointerId);
  map.onpointermove = (event) => {
    const from = fingers.get(event.pointerId), to = placeOf(event);
    if (!from) return;
    const other = [...fingers.values()].find((place) => place !== from);
    const apart = ([x, y]) => Math.hypot(x - other[0], y - other[1]) + 1;
    other ? carry(other, other, apart(to) / apart(from)) : carry(from, to, 1);
    fingers.set(event.pointerId, to);
  };
  map.addEventListener("wheel", (event) => {
    event.preventDefault();
    carry(placeOf(event), placeOf(event), Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)));
  }, { passive: false });

  new ResizeObserver(changed).observe(map);
  addSwitches(game, changed);
  play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
}

unzipped(byId("content").textContent).then(start);
