// Draws the HTML report's plots from the JSON that chart.c puts inside each <figure>.
// Names come from workloads, so they only ever go into textContent or onto a canvas.
"use strict";

const LEFT = 56; // margins of a plot, in pixels
const RIGHT = 12;
const AXIS_HEIGHT = 40;
const STRIP_HEIGHT = 22;
const TRACK_HEIGHT = 80;
const TRACK_TITLE_HEIGHT = 28;
const CURVE_HEIGHT = 280;
const MARK_HEIGHT = 15;
const TICK_SPACING = 110;
const DRAG_MIN = 5;
const LOGARITHMIC_X_RATIO = 64; // an axis that spans more than this is logarithmic
const LOGARITHMIC_Y_RATIO = 16;
const GOLDEN_ANGLE = 137.5; // keeps the hues of neighbours far apart
const KEY_HUES = [210, 30, 130, 330, 270, 55, 180, 0]; // of the widest functions; the rest are grey

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const colour = name => getComputedStyle(document.documentElement).getPropertyValue("--" + name);
const isEstimate = source => source === "modelled" || source === "timed";
const sourceColour = source => colour(isEstimate(source) ? "estimate" : "counted");
const formatter = options => new Intl.NumberFormat("en-US", options).format;
const compact = formatter({ notation: "compact", maximumSignificantDigits: 6 });
const grouped = formatter({ maximumFractionDigits: 2 });
const isRound = value => value < 1000 || value % 50 === 0; // 1.25K reads well, and 1.024K does not
const small = formatter({ maximumSignificantDigits: 3 });
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

function bytes(size) {
    const units = ["B", "KiB", "MiB", "GiB", "TiB"];
    const power = Math.max(0, Math.min(units.length - 1, Math.floor(Math.log2(size) / 10)));
    return `${grouped(size / 1024 ** power)} ${units[power]}`;
}

// A value with the marks that the legend explains.
function marked(value, { source, disturbed }) {
    if (!Number.isFinite(value)) return "absent";
    const digits = Math.abs(value) < 1 ? small(value) : grouped(value);
    return (disturbed ? "!" : "") + (isEstimate(source) ? "~" : "") + digits;
}

// The least of `steps` times a power of ten that is at least `value`.
function roundUp(value, steps = [1, 2, 5]) {
    if (!(value > 0)) return 1;
    const power = 10 ** Math.floor(Math.log10(value));
    return power * (steps.find(step => step * power >= value) ?? 10);
}

// About `count` round values from `low` to `high`.
function ticks(low, high, count) {
    const step = roundUp((high - low) / count);
    const first = Math.ceil(low / step);
    return Array.from({ length: count + 1 }, (_, i) => (first + i) * step).filter(x => x <= high);
}

function element(parent, tag, className = "", text = "") {
    return parent.appendChild(
        Object.assign(document.createElement(tag), { className, textContent: text }));
}

// As much of the text as fits in the width; nothing if that is too little to read.
function fitted(pen, text, width) {
    if (pen.measureText(text).width <= width) return text;
    let length = Math.floor((text.length * width) / pen.measureText(text).width);
    while (length > 1 && pen.measureText(text.slice(0, length) + "\u2026").width > width) length--;
    return length > 2 ? text.slice(0, length) + "\u2026" : "";
}

// A canvas that `draw` paints. `describe(x)` gives the rows of the tip under the pointer.
class Plot {
    constructor(figure, height, draw, describe) {
        this.canvas = element(figure, "canvas");
        this.cursor = element(figure, "div", "cursor");
        this.tip = element(figure, "div", "tip");
        this.pen = this.canvas.getContext("2d");
        Object.assign(this, { height, draw, describe });
        this.canvas.style.height = this.cursor.style.height = height + "px";
        this.canvas.onpointermove = event => this.hover(event.offsetX, event.offsetY);
        this.canvas.onpointerleave = () => this.hide();
        this.hide();
        this.paint();
        addEventListener("resize", () => this.paint());
        darkScheme.addEventListener("change", () => this.paint());
    }

    paint() {
        this.width = Math.max(1, this.canvas.clientWidth - LEFT - RIGHT);
        this.canvas.width = this.canvas.clientWidth * devicePixelRatio;
        this.canvas.height = this.height * devicePixelRatio;
        this.pen.scale(devicePixelRatio, devicePixelRatio);
        this.pen.translate(LEFT, 0);
        this.pen.font = "12px system-ui, sans-serif";
        this.pen.textBaseline = "middle";
        this.draw(this);
    }

    // The x of the plot for one of the canvas.
    inside(x) {
        return Math.max(0, Math.min(this.width, x - LEFT));
    }

    hide() {
        this.cursor.hidden = this.tip.hidden = true;
    }

    hover(canvasX, y) {
        const x = this.inside(canvasX);
        const from = this.dragStart ?? x;
        this.cursor.hidden = this.tip.hidden = false;
        this.cursor.style.left = LEFT + Math.min(from, x) + "px";
        this.cursor.style.width = Math.abs(x - from) + "px";
        this.tip.replaceChildren();
        for (const [label, value, source] of this.describe(x, this)) {
            const row = element(this.tip, "div");
            element(row, "span", "dim", label);
            element(row, "span", isEstimate(source) ? "estimate" : "", value);
        }
        const side = x > this.width / 2 ? -this.tip.offsetWidth - RIGHT : RIGHT;
        const room = this.canvas.clientWidth - this.tip.offsetWidth;
        this.tip.style.left = Math.max(0, Math.min(LEFT + x + side, room)) + "px";
        this.tip.style.top = Math.max(0, Math.min(y, this.height - this.tip.offsetHeight)) + "px";
    }

    text(text, x, y, align = "left", fill = colour("dim")) {
        Object.assign(this.pen, { textAlign: align, fillStyle: fill }).fillText(text, x, y);
    }

    box(x, y, width, height, fill, opacity = 1) {
        Object.assign(this.pen, { fillStyle: fill, globalAlpha: opacity });
        this.pen.fillRect(x, y, width, height);
        this.pen.globalAlpha = 1;
    }

    // A line through [x, y] points, with a gap wherever y is unknown.
    line(points, stroke, dashed) {
        this.pen.beginPath();
        let joined = false;
        for (const [x, y] of points) {
            if (Number.isFinite(y)) this.pen[joined ? "lineTo" : "moveTo"](x, y);
            joined = Number.isFinite(y);
        }
        Object.assign(this.pen, { strokeStyle: stroke, lineWidth: 1.5, lineJoin: "round" });
        this.pen.setLineDash(dashed ? [5, 3] : []);
        this.pen.stroke();
    }

    // Grid lines from 0 to above `peak`. Returns the function from a value to its y.
    yAxis(top, bottom, peak, lineCount) {
        const step = roundUp(peak / lineCount, [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8]);
        const steps = Math.max(1, Math.min(lineCount, Math.ceil(peak / step)));
        const toY = value => bottom - ((bottom - top) * value) / (step * steps);
        for (let i = 0; i <= steps; i++) this.gridLine(i * step, toY);
        return toY;
    }

    // The same on a logarithmic scale, where the step from L1 to L2 shows beside that to memory.
    logarithmicYAxis(top, bottom, least, peak) {
        const [low, high] = [Math.floor(Math.log2(least)), Math.ceil(Math.log2(peak))];
        const toY = value => bottom - ((bottom - top) * (Math.log2(value) - low)) / (high - low);
        for (const power of ticks(low, high, 10).filter(Number.isInteger)) this.gridLine(2 ** power, toY);
        return toY;
    }

    gridLine(value, toY) {
        this.box(0, Math.round(toY(value)), this.width, 1, colour("rule"));
        this.text(isRound(value) ? compact(value) : grouped(value), -6, toY(value), "right");
    }

    xAxis(values, toX, format, label) {
        const y = this.height - AXIS_HEIGHT;
        for (const value of values) {
            const half = this.pen.measureText(format(value)).width / 2;
            this.box(Math.round(toX(value)), y, 1, 5, colour("dim"));
            this.text(format(value), Math.min(toX(value), this.width + RIGHT - half), y + 14, "center");
        }
        this.text(label, this.width / 2, y + 31, "center");
    }
}

// A track for each series against the trigger's count, under a strip of functions.
class Timeline {
    constructor(figure, data) {
        Object.assign(this, data);
        let position = 0;
        this.ends = this.lengths.map(length => (position += length));
        this.whole = this.view = [0, Math.max(1, position)];
        this.every ||= Math.max(1, this.lengths[0]);
        this.series = this.series.filter(series => this.columns[series.column].some(Number.isFinite));
        // The trigger is flat, and an MPKI has the shape of its event: both are in the tip.
        const isIpc = series => series.name.startsWith("ipc") && series.divisor >= 0;
        const events = this.series.filter(series => series.divisor < 0);
        const others = events.filter(series => series.name !== this.trigger);
        this.tracks = [...this.series.filter(isIpc), ...(others.length ? others : events)];
        this.top = this.functions.some(Boolean) ? STRIP_HEIGHT : 0;
        this.key = figure.parentNode.insertBefore(element(figure, "div", "key"), figure);

        const height = this.top + this.tracks.length * TRACK_HEIGHT + AXIS_HEIGHT;
        const plot = new Plot(figure, height, plot => this.draw(plot), (x, plot) => this.describe(x, plot));
        plot.canvas.onpointerdown = event => {
            plot.dragStart = plot.inside(event.offsetX);
            if (event.isTrusted) plot.canvas.setPointerCapture(event.pointerId);
        };
        plot.canvas.onpointerup = event => this.zoom(plot, plot.inside(event.offsetX));
        const zoomOut = () => {
            this.view = this.whole;
            plot.paint();
        };
        plot.canvas.ondblclick = zoomOut;
        addEventListener("keydown", event => event.key === "Escape" && zoomOut());
        element(figure, "figcaption", "",
                "Hover for one interval's values, drag to zoom, and press Escape to zoom out. Where " +
                "intervals share a pixel, the line is their mean and the band their range.");
    }

    position(x, plot) {
        return this.view[0] + ((this.view[1] - this.view[0]) * x) / plot.width;
    }

    zoom(plot, x) {
        const view = [plot.dragStart, x].sort((a, b) => a - b).map(x => this.position(x, plot));
        if (Math.abs(x - plot.dragStart) >= DRAG_MIN && view[1] - view[0] >= this.every)
            this.view = view;
        plot.dragStart = undefined;
        plot.hide();
        plot.paint();
    }

    // The interval that holds a position.
    rowAt(position) {
        let low = 0, high = this.ends.length - 1;
        while (low < high) {
            const middle = (low + high) >> 1;
            if (this.ends[middle] > position) high = middle;
            else low = middle + 1;
        }
        return low;
    }

    // Mean and range over some rows. Counts are scaled to a whole period, so that the partial
    // interval at the end is no dip; a short interval would swing widely and stays out of the range.
    summary(series, [first, last]) {
        const counts = this.columns[series.column];
        const divisors = this.columns[series.divisor] ?? this.lengths;
        const scale = series.divisor < 0 ? this.every : series.scale;
        let above = 0, below = 0, low = Infinity, high = -Infinity;
        for (let row = first; row <= last; row++) {
            if (counts[row] === null || divisors[row] === null) return { mean: NaN };
            above += counts[row];
            below += divisors[row];
            if (divisors[row] > 0 && this.lengths[row] >= this.every / 2) {
                low = Math.min(low, (scale * counts[row]) / divisors[row]);
                high = Math.max(high, (scale * counts[row]) / divisors[row]);
            }
        }
        return { mean: below > 0 ? (scale * above) / below : NaN, low, high };
    }

    drawTrack(plot, series, pixels, top) {
        const summaries = pixels.map(rows => this.summary(series, rows));
        const peak = Math.max(0, ...summaries.flatMap(s => [s.mean, s.high]).filter(Number.isFinite));
        const bottom = top + TRACK_HEIGHT;
        const toY = plot.yAxis(top + TRACK_TITLE_HEIGHT, bottom, peak, 2);
        const ink = sourceColour(series.source);
        summaries.forEach(({ mean, low, high }, x) => {
            if (mean > 0) plot.box(x, toY(mean), 1, bottom - toY(mean), ink, 0.1);
            if (high > low) plot.box(x, toY(high), 1, toY(low) - toY(high), ink, 0.25);
        });
        plot.line(summaries.map(({ mean }, x) => [x, toY(mean)]), ink, isEstimate(series.source));
        const name = series.divisor < 0 ? `${series.name} per ${compact(this.every)} ${this.trigger}`
                                        : series.name.replace("ipc", "IPC");
        const y = top + TRACK_TITLE_HEIGHT - 11;
        plot.text(name, 0, y, "left", colour("text"));
        plot.text((series.disturbed ? "! disturbed, " : "") + (isEstimate(series.source) ? "~ " : "") +
                  series.source, plot.pen.measureText(name).width + 10, y, "left", ink);
    }

    // The function with most samples in some rows.
    commonest([first, last]) {
        const tally = new Map();
        // The last sample is taken at the exit, which says nothing of its interval.
        last = Math.min(last, this.ends.length - 2);
        let best = first <= last ? this.functionOf[first] : -1;
        for (const index of this.functionOf.slice(first, last + 1)) {
            tally.set(index, (tally.get(index) ?? 0) + 1);
            if (tally.get(index) > tally.get(best)) best = index;
        }
        return best;
    }

    drawFunctions(plot, pixels) {
        const owners = pixels.map(rows => this.commonest(rows));
        const widths = new Map();
        for (const owner of owners.filter(owner => this.functions[owner])) widths.set(owner, (widths.get(owner) ?? 0) + 1);
        const widest = [...widths.keys()].sort((a, b) => widths.get(b) - widths.get(a)).slice(0, KEY_HUES.length);
        const fill = owner => (widest.includes(owner) ? `hsl(${KEY_HUES[widest.indexOf(owner)]} 70% 52%)` : "grey");
        plot.text("function", -6, STRIP_HEIGHT / 2, "right");
        for (let x = 0, end = 0; x < owners.length; x = end) {
            while (end < owners.length && owners[end] === owners[x]) end++;
            const name = this.functions[owners[x]];
            if (!name) continue;
            plot.box(x, 0, end - x, STRIP_HEIGHT, fill(owners[x]), 0.45);
            plot.box(x, STRIP_HEIGHT, end - x, plot.height - STRIP_HEIGHT - AXIS_HEIGHT, fill(owners[x]), 0.05);
            plot.text(fitted(plot.pen, name, end - x - 10), x + 5, STRIP_HEIGHT / 2, "left", colour("text"));
        }
        // Functions that take turns quickly have no stretch wide enough for a name.
        this.key.replaceChildren();
        for (const owner of widest)
            element(this.key, "span", "", fitted(plot.pen, this.functions[owner], plot.width / 3))
                .style.setProperty("--fill", fill(owner));
    }

    draw(plot) {
        const [from, to] = this.view;
        const pixels = Array.from({ length: plot.width }, (_, x) =>
            [this.rowAt(this.position(x, plot)), this.rowAt(this.position(x + 1, plot))]);
        if (this.top) this.drawFunctions(plot, pixels);
        this.tracks.forEach((series, i) => this.drawTrack(plot, series, pixels, this.top + i * TRACK_HEIGHT));
        plot.xAxis(ticks(from, to, Math.ceil(plot.width / TICK_SPACING)),
                   position => (plot.width * (position - from)) / (to - from), compact, this.trigger);
    }

    describe(x, plot) {
        const row = this.rowAt(this.position(x, plot));
        const value = series => series.divisor < 0 ? this.columns[series.column][row]
                                                   : this.summary(series, [row, row]).mean;
        return [
            [`interval ${grouped(row + 1)}`,
             `${grouped(this.ends[row] - this.lengths[row])} to ${grouped(this.ends[row])}`],
            ["ends in", this.functions[this.functionOf[row]] || "(no symbol)"],
            ...this.series.map(series => [series.name, marked(value(series), series), series.source]),
        ];
    }
}

function drawCurve(figure, curve) {
    const points = curve.points.slice().sort((a, b) => a[0] - b[0]);
    const [low, high] = [points[0][0], points.at(-1)[0]];
    const marks = (curve.marks ?? []).filter(mark => mark.x >= low && mark.x <= high);
    const isLogarithmic = low > 0 && high / low >= LOGARITHMIC_X_RATIO;
    const scale = isLogarithmic ? Math.log2 : x => x;
    const format = curve.x_unit === "bytes" ? bytes : grouped;
    const place = (x, plot) => (plot.width * (scale(x) - scale(low))) / (scale(high) - scale(low) || 1);

    function draw(plot) {
        const toX = x => place(x, plot);
        const bottom = CURVE_HEIGHT - AXIS_HEIGHT;
        const peak = points.reduce((peak, [, y]) => Math.max(peak, y), 0);
        const least = points.reduce((least, [, y]) => Math.min(least, y), peak);
        // Values near 0, such as the misses of a pattern that was learnt, need a linear axis.
        const isSteep = least >= 1 && peak / least >= LOGARITHMIC_Y_RATIO;
        const toY = isSteep ? plot.logarithmicYAxis(TRACK_TITLE_HEIGHT, bottom, least, peak)
                            : plot.yAxis(TRACK_TITLE_HEIGHT, bottom, peak, 6);
        const ink = sourceColour(curve.source);
        const values = ticks(scale(low), scale(high), Math.ceil(plot.width / TICK_SPACING));
        plot.text(`${isEstimate(curve.source) ? "~ " : ""}${curve.y_label ?? ""}` +
                  (isSteep ? " (logarithmic)" : ""), 0, 12, "left", ink);
        plot.xAxis(isLogarithmic ? values.filter(Number.isInteger).map(power => 2 ** power) : values,
                   toX, format, curve.x_label ?? "");
        marks.forEach(({ x, label }, i) => {
            const isLeft = toX(x) < plot.width * 0.8;
            plot.box(Math.round(toX(x)), TRACK_TITLE_HEIGHT, 1, bottom - TRACK_TITLE_HEIGHT, colour("warning"), 0.6);
            plot.text(label ?? "", toX(x) + (isLeft ? 5 : -5), TRACK_TITLE_HEIGHT + MARK_HEIGHT * (0.7 + (i % 6)),
                      isLeft ? "left" : "right", colour("warning"));
        });
        plot.line(points.map(([x, y]) => [toX(x), toY(y)]), ink, isEstimate(curve.source));
        for (const [x, y] of points) plot.box(toX(x) - 2, toY(y) - 2, 4, 4, ink);
    }

    function describe(pointerX, plot) {
        const distance = point => Math.abs(place(point[0], plot) - pointerX);
        const [x, y] = points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
        return [[curve.x_label, format(x)], [curve.y_label, marked(y, curve), curve.source]];
    }

    new Plot(figure, CURVE_HEIGHT, draw, describe);
}

const drawers = { timeline: (figure, data) => new Timeline(figure, data), curve: drawCurve };

// A figure that is folded away is drawn when it is first opened.
function drawFigures() {
    const addressed = new URLSearchParams(location.hash.slice(1)).get("figure");
    document.querySelectorAll("figure").forEach((figure, number) => {
        const draw = () => drawers[figure.className](figure, JSON.parse(figure.firstElementChild.textContent));
        const fold = figure.closest("details");
        if (!fold) return draw();
        fold.addEventListener("toggle", draw, { once: true });
        fold.open = addressed === String(number);
    });
}
