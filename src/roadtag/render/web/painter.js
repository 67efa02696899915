// Paints the draw lists of draw_lists.py on a canvas. It knows nothing about any particular layer.

const summed = (steps) => {
  let total = 0;
  return steps.map((step) => (total += step));
};

function decodeLines({ unit, counts, steps }) {
  const [xs, ys] = steps.map(summed);
  let at = 0;
  return counts.map((count) =>
    Array.from({ length: count }, () => [xs[at] * unit, ys[at++] * unit]));
}

function pathOf(lines) {
  const path = new Path2D();
  for (const line of lines) {
    line.forEach(([x, y], index) => (index ? path.lineTo(x, y) : path.moveTo(x, y)));
    // A browser draws nothing for a line of no length, where a dot is meant.
    if (line.length === 2 && `${line[0]}` === `${line[1]}`) path.lineTo(line[0][0] + 0.01, line[0][1]);
  }
  return path;
}

function partOf(line, share) {
  const lengths = line.slice(1).map(([x, y], n) => Math.hypot(x - line[n][0], y - line[n][1]));
  let left = share * lengths.reduce((sum, each) => sum + each), n = 0;
  while (n + 1 < lengths.length && left > lengths[n]) left -= lengths[n++];
  const along = left / (lengths[n] || 1);
  return [...line.slice(0, n + 1), line[n].map((start, axis) => start + along * (line[n + 1][axis] - start))];
}

class Painter {
  constructor(game) {
    this.game = game;
    this.nodes = decodeLines(game.nodes)[0];
    const distinct = decodeLines(game.streets).values();
    this.streets = [];
    game.canonical.forEach((back, edge) =>
      this.streets.push(back ? [...this.streets[edge - back]].reverse() : distinct.next().value));
    [this.node, this.facing, this.walked] = [game.node, game.facing, game.walked].map((rows) => rows.map(summed));
    this.travel = game.travel?.map(([unit, rows]) => rows.map((row) => summed(row).map((each) => each * unit)));
    this.made = new Map();
    this.background = document.createElement("canvas");
  }

  shape(number, make) {
    if (!this.made.has(number)) this.made.set(number, make(this.game.shapes[number]));
    return this.made.get(number);
  }

  heading(edge) {
    const line = this.streets[edge];
    return line ? Math.atan2(line.at(-1)[1] - line[0][1], line.at(-1)[0] - line[0][0]) : 0;
  }

  // The way that a unit has come in this step. It ends where poses.py puts the unit.
  track(agent, step, phase, edge) {
    const [[x, y], [, , toX, toY, start, end]] = [step, Math.ceil(step + phase)].map((row) => this.travel.map((each) => each[agent][row]));
    const between = (before, after) => before + phase * (after - before), street = this.streets[edge] ?? [[0, 0], [0, 0]];
    const [first, now, last] = [start, between(start, end), end].map((share) => partOf(street, share));
    const place = [[x, toX], [y, toY]].map(([from, to], axis) => now.at(-1)[axis] + between(from - first.at(-1)[axis], to - last.at(-1)[axis]));
    return [[x, y], ...now.slice(first.length - 1, -1), place];
  }

  // Where an agent is and which way it looks, and the way that it has come.
  pose(agent, step, phase) {
    const facing = this.facing[agent][step], edge = phase ? this.walked[agent][step + 1] : -1;
    const wake = this.travel ? this.track(agent, step, phase, edge) : edge < 0 ? [] : partOf(this.streets[edge], phase);
    if (edge < 0) return { place: wake.at(-1) ?? this.nodes[this.node[agent][step]], turn: this.heading(facing), wake: phase ? wake : [] };
    const from = this.heading(facing) - this.heading(edge) + this.game.turnBias;
    const left = facing < 0 ? 0 : Math.max(0, 1 - phase / this.game.turnFraction);
    return { place: wake.at(-1), turn: this.heading(edge) + left * (Math.atan2(Math.sin(from), Math.cos(from)) - this.game.turnBias), wake };
  }

  paint(pen, view, number, layer, team) {
    const { game } = this, { scale, pixel } = view;
    const [shape, at, agents, pin, inPixels, zoom, colour, opacity, width] = game.marks[number];
    if (zoom && !(zoom[0] <= scale / pixel && scale / pixel < zoom[1])) return;
    const [x, y] = pin ? [pin[0] * view.width, (1 - pin[1]) * view.height]
      : [view.width / 2 - view.x * scale, view.height / 2 + view.y * scale];
    let poses = [{ place: [0, 0], turn: 0 }];
    if (at !== null) poses = this.shape(`at ${at}`, () => decodeLines(game.shapes[at])[0].map((place) => ({ place, turn: 0 })));
    if (agents !== null) poses = summed(game.shapes[agents].agents).map((agent) => this.pose(agent, view.step, view.phase));
    const usual = team ? game.teamColours[game.teams.indexOf(team)] : "ink";
    const unit = inPixels ? pixel : scale, kind = game.shapes[shape];
    pen.fillStyle = pen.strokeStyle = game.colours[colour ?? layer.colour ?? usual];
    pen.globalAlpha = Math.max(0, Math.min(1, opacity * layer.opacity));
    if (kind.text) {
      const [words, east, north, size, align, bold] = kind.text;
      pen.font = `${bold ? "bold " : ""}${size * pixel}px "DejaVu Sans", Verdana, sans-serif`;
      const left = x + east * unit - align * pen.measureText(words).width;
      for (const { place } of poses) pen.fillText(words, left + place[0] * scale, y - place[1] * scale - north * unit);
      return;
    }
    let outline;
    if (typeof kind === "string") {
      outline = pathOf(poses.map(({ wake, place }, n) => (kind === "wake" ? wake : n % 2 ? [poses[n - 1].place, place] : [])));
      poses = [{ place: [0, 0], turn: 0 }];
    } else {
      outline = this.shape(shape, () => pathOf(kind.edges ? summed(kind.edges).map((edge) => this.streets[edge]) : decodeLines(kind)));
    }
    let path = new Path2D();
    for (const { place, turn } of poses) {
      const cosine = Math.cos(turn) * unit, sine = Math.sin(turn) * unit;
      path.addPath(outline, new DOMMatrix([cosine, -sine, -sine, -cosine, x + place[0] * scale, y - place[1] * scale]));
      if (!width) {
        pen.fill(path);
        path = new Path2D();
      }
    }
    pen.lineWidth = width * layer.weight * pixel;
    if (width) pen.stroke(path);
  }

  penOf(canvas, view) {
    [canvas.width, canvas.height] = [view.width * devicePixelRatio, view.height * devicePixelRatio].map(Math.ceil);
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    return Object.assign(pen, { lineCap: "round", lineJoin: "round", textBaseline: "middle" });
  }

  // `view` holds the camera, the picture's size, the viewer, the step and the phase.
  draw(canvas, view) {
    const parts = [];
    for (const layer of this.game.layers) {
      for (const team of ["", ...this.game.teams]) {
        const rows = layer.pages[`${view.viewer}/${team}`];
        if (!rows || !(team ? layer.shown.includes(team) : layer.shown.length)) continue;
        const marks = layer.redraw === "always" ? rows[view.step] : rows.slice(0, view.step + 1).flat();
        parts.push({ layer, team, marks });
      }
    }
    const paintAll = (pen, some) => {
      for (const { layer, team, marks } of some) for (const mark of marks) this.paint(pen, view, mark, layer, team);
    };
    const lowest = parts.splice(0, Math.max(0, parts.findIndex((part) => part.layer.redraw === "always")));
    const key = JSON.stringify([{ ...view, step: 0, phase: 0 }, lowest.map((part) => [part.layer.name, part.team, part.marks.length])]);
    if (key !== this.key) paintAll(this.penOf(this.background, view), lowest);
    this.key = key;
    const pen = this.penOf(canvas, view);
    pen.drawImage(this.background, 0, 0, canvas.width / devicePixelRatio, canvas.height / devicePixelRatio);
    paintAll(pen, parts);
  }
}
