// The page of a profile, or of the change between two: a flame graph, a table and source.
// It follows page.js, whose helpers it uses. Names and source only ever become text.

const FRAME_HEIGHT = 18;
const FRAME_WIDTH_MIN = 0.4; // pixels; a narrower frame is not drawn
const FLAME_ROWS_MIN = 4;
const TABLE_ROWS_STEP = 200; // rows are added this many at a time, as the table is scrolled
const RELATIVES_SHOWN = 12;

const percent = (part, whole) => `${((100 * part) / (whole || 1)).toFixed(2)}%`;
const signed = (value, format) => (value > 0 ? "+" : "") + format(value);

// A regular expression if the text is one, and otherwise the text itself.
function matcher(text) {
    const plain = text.toLowerCase();
    let pattern = null;
    try {
        pattern = new RegExp(text, "i");
    } catch {
        // such as "hash(int"
    }
    return name => name.toLowerCase().includes(plain) || Boolean(pattern?.test(name));
}

function hashOf(text) {
    let hash = 7;
    for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) >>> 0;
    return hash;
}

// Callers above callees. The subclass says how frames are coloured and described.
class Flame {
    constructor(figure, { names, nodes }, columnNames) {
        this.nodes = nodes.map(([parent, name, isInlined, self, total]) =>
            ({ parent, name: names[name][0], module: names[name][1], brief: names[name][2], isInlined,
               self, total, children: [] }));
        this.nodes.forEach((node, i) => {
            node.parent = i ? this.nodes[node.parent] : null;
            node.parent?.children.push(node);
        });
        this.root = this.focus = this.nodes[0];
        this.column = 0;

        const bar = element(figure, "div", "controls");
        this.search = Object.assign(element(bar, "input"), { type: "search", placeholder: "Search functions" });
        this.search.setAttribute("aria-label", "Search functions");
        this.chooser = element(bar, "select");
        this.chooser.hidden = columnNames.length < 2;
        for (const name of columnNames) element(this.chooser, "option", "", name);
        this.reset = element(bar, "button", "", "Zoom out");
        this.status = element(bar, "span", "dim");
        const frame = element(figure, "div", "flame");
        this.window = element(frame, "div", "window");
        this.canvas = element(this.window, "canvas");
        this.tip = element(frame, "div", "tip");
        this.tip.hidden = true;

        this.search.oninput = this.chooser.onchange = () => this.update();
        this.reset.onclick = () => this.zoom(this.root);
        this.canvas.onpointermove = event => this.hover(event.offsetX, event.offsetY);
        this.canvas.onpointerleave = () => (this.tip.hidden = true);
        this.canvas.onclick = event => this.zoom(this.frameAt(event.offsetX, event.offsetY));
        addEventListener("keydown", event => event.key === "Escape" && this.zoom(this.root));
        addEventListener("resize", () => this.paint());
        darkScheme.addEventListener("change", () => this.paint());
    }

    // After the search or the column has changed.
    update() {
        const matches = matcher(this.search.value);
        const known = new Map();
        let found = 0;
        this.column = this.chooser.selectedIndex;
        for (const node of this.nodes) {
            if (!known.has(node.name)) known.set(node.name, this.search.value && matches(node.name));
            node.isMatch = node.parent && known.get(node.name);
            node.isUnderMatch = node.parent?.isMatch || node.parent?.isUnderMatch;
            if (node.isMatch && !node.isUnderMatch) found += node.total[this.column];
            node.children.sort((a, b) => this.order(a, b));
        }
        this.status.textContent = this.search.value
            ? `${percent(found, this.root.total[this.column])} of the graph is in or under a match` : "";
        if (!this.focus.total[this.column]) this.focus = this.root;
        this.paint();
    }

    order(a, b) {
        return b.total[this.column] - a.total[this.column];
    }

    zoom(node) {
        if (!node) return;
        this.focus = node;
        this.tip.hidden = true;
        this.paint();
    }

    layOut(width) {
        const rows = [];
        for (let node = this.focus.parent; node; node = node.parent) rows.unshift([{ node, x: 0, width }]);
        const scale = width / (this.focus.total[this.column] || 1);
        for (let row = [{ node: this.focus, x: 0, width }]; row.length; ) {
            rows.push(row);
            row = row.flatMap(({ node, x }) => node.children.map(child => {
                const frame = { node: child, x, width: child.total[this.column] * scale };
                x += frame.width;
                return frame;
            })).filter(frame => frame.width >= FRAME_WIDTH_MIN);
        }
        return rows;
    }

    paint() {
        const CANVAS_PIXELS_MAX = 32000;
        const width = this.window.clientWidth;
        this.rows = this.layOut(width).slice(0, CANVAS_PIXELS_MAX / devicePixelRatio / FRAME_HEIGHT);
        this.reset.disabled = this.focus === this.root;
        const height = Math.max(this.rows.length, FLAME_ROWS_MIN) * FRAME_HEIGHT;
        Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
        this.canvas.style.height = height + "px";
        const pen = this.canvas.getContext("2d");
        const [ink, match] = [colour("text"), colour("match")];
        pen.scale(devicePixelRatio, devicePixelRatio);
        Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
        this.rows.forEach((row, depth) => row.forEach(({ node, x, width }) => {
            pen.fillStyle = node.isMatch ? match : this.fill(node);
            pen.fillRect(x, depth * FRAME_HEIGHT, width > 2 ? width - 1 : width, FRAME_HEIGHT - 1);
            pen.fillStyle = ink;
            if (width > 24) pen.fillText(fitted(pen, node.brief || node.name, width - 7), x + 4, (depth + 0.5) * FRAME_HEIGHT);
        }));
    }

    frameAt(x, y) {
        return this.rows[Math.floor(y / FRAME_HEIGHT)]?.find(frame => x >= frame.x && x < frame.x + frame.width)?.node;
    }

    hover(x, y) {
        const node = this.frameAt(x, y);
        this.tip.hidden = !node;
        if (!node) return;
        this.tip.replaceChildren();
        element(this.tip, "strong", "", node.name);
        for (const [label, value] of [...(node.module ? [[node.isInlined ? "inlined in" : "in", node.module]] : []),
                                      ...this.describe(node)]) {
            const row = element(this.tip, "div");
            element(row, "span", "dim", label);
            element(row, "span", "", value);
        }
        this.tip.style.left = Math.max(0, Math.min(x + RIGHT, this.window.clientWidth - this.tip.offsetWidth)) + "px";
        this.tip.style.top = y - this.window.scrollTop + FRAME_HEIGHT + "px";
    }
}

class Profile extends Flame {
    constructor(figure, data) {
        super(figure, data.flame, data.events.map(event => event.name));
        Object.assign(this, { events: data.events, stacks: data.stacks, functions: data.functions, calls: data.calls });
        this.words = { self: "self", total: data.totalWord };
        this.hues = new Map([...new Set(this.functions.map(f => f.module))].map((name, i) => [name, 28 + i * GOLDEN_ANGLE]));
        element(figure, "figcaption", "",
                (this.stacks ? "Callers are above what they call" : "Without -g there are no callers") +
                "; each module has a colour, and inlined functions are paler. Click a frame to zoom in and see " +
                "its source, and press Escape to zoom out.");
        element(figure, "h3", "", `${grouped(this.functions.length)} functions`);
        this.scroller = element(figure, "div", "table functions");
        this.scroller.onscroll = () => {
            if (this.scroller.scrollTop + 2 * this.scroller.clientHeight > this.scroller.scrollHeight) this.addRows();
        };
        this.detail = element(figure, "div", "detail");
        this.columns = this.listColumns();
        this.sortBy = this.columns[1];
        this.chosen = this.functions[0];
        this.update();
    }

    count(value, event) {
        return marked(value, this.events[event]);
    }

    listColumns() {
        const text = (title, key) => ({ title, key: f => f[key], text: f => f[key], className: key });
        const calls = f => (f.calls ? grouped(f.calls) + (f.isJumpedTo ? "+" : "") : "");
        const counts = (event, i, kind) => [
            { title: `${this.stacks ? this.words[kind] + " " : ""}${event.name}`, key: f => -f[kind][i], text: f => this.count(f[kind][i], i) },
            ...(event.every ? [{ title: "\u00b1", text: f => grouped(f[kind + "Error"][i]), className: "number dim" }] : []),
            { title: "share", key: f => -f[kind][i], text: f => percent(f[kind][i], event.sum) },
        ];
        return [
            { ...text("function", "name"), text: f => (f.brief || f.name) + (f.aliases ? ` (same code: ${f.aliases})` : "") },
            ...this.events.flatMap((event, i) => (this.stacks ? ["self", "total"] : ["self"]).flatMap(kind => counts(event, i, kind))),
            ...(this.functions.some(f => f.calls) ? [{ title: "calls", key: f => -f.calls, text: calls }] : []),
            text("module", "module"),
            text("source", "place"),
        ];
    }

    update() {
        super.update();
        this.showTable();
        this.showDetail();
    }

    fill(node) {
        const lightness = (darkScheme.matches ? 34 : 72) + (hashOf(node.name) % 9) - 4;
        if (!node.module) return `hsl(220 8% ${darkScheme.matches ? 30 : 84}%)`;
        return `hsl(${this.hues.get(node.module)} 70% ${lightness}% / ${node.isInlined ? 0.5 : 1})`;
    }

    describe(node) {
        return this.events.flatMap((event, i) => ["total", "self"].map(kind =>
            [`${kind} ${event.name}${event.every ? " (sampled)" : ""}`,
             `${this.count(node[kind][i], i)}, ${percent(node[kind][i], event.sum)}`]));
    }

    zoom(node) {
        super.zoom(node);
        while (node?.isInlined) node = node.parent;
        this.choose(this.functions.find(f => f.name === node?.name && f.module === node.module));
    }

    choose(chosen) {
        if (!chosen) return;
        this.chosen = chosen;
        for (const row of this.body.rows) row.classList.toggle("chosen", row.shown === chosen);
        this.showDetail();
    }

    showTable() {
        const matches = matcher(this.search.value);
        const { key } = this.sortBy;
        this.sorted = this.functions.filter(f => matches(f.name)).sort((a, b) => (key(a) > key(b)) - (key(a) < key(b)));
        if (this.isReversed) this.sorted.reverse();
        this.scroller.replaceChildren();
        const table = element(this.scroller, "table");
        const head = element(element(table, "thead"), "tr");
        for (const column of this.columns) {
            const cell = element(head, "th", column.className ?? "number");
            if (!column.key) {
                cell.textContent = column.title;
                continue;
            }
            const arrow = column !== this.sortBy ? "" : this.isReversed ? " \u25b4" : " \u25be";
            element(cell, "button", "", column.title + arrow).onclick = () => {
                this.isReversed = column === this.sortBy && !this.isReversed;
                this.sortBy = column;
                this.showTable();
            };
        }
        this.body = element(table, "tbody");
        this.addRows();
    }

    addRows() {
        for (const shown of this.sorted.slice(this.body.rows.length, this.body.rows.length + TABLE_ROWS_STEP)) {
            const row = Object.assign(element(this.body, "tr", shown === this.chosen ? "chosen" : ""), { shown, tabIndex: 0 });
            for (const column of this.columns) element(row, "td", column.className ?? "number", column.text(shown));
            row.cells[0].title = shown.name;
            row.onclick = () => this.choose(shown);
            row.onkeydown = event => event.key === "Enter" && this.choose(shown);
        }
    }

    // `own` and `other` are the places of the two functions in a call.
    showRelatives(parent, title, own, other) {
        const number = this.functions.indexOf(this.chosen);
        const calls = this.calls.filter(call => call[own] === number && call[3][this.column])
            .sort((a, b) => b[3][this.column] - a[3][this.column]);
        if (!calls.length) return;
        const side = element(parent, "div");
        element(side, "h3", "", title + (calls.length > RELATIVES_SHOWN ? ` (${RELATIVES_SHOWN} of ${calls.length})` : ""));
        const table = element(side, "table");
        for (const call of calls.slice(0, RELATIVES_SHOWN)) {
            const relative = this.functions[call[other]];
            const row = element(table, "tr");
            element(row, "td", "name", relative?.brief || relative?.name || call[other]).title = relative?.name ?? "";
            element(row, "td", "number", this.count(call[3][this.column], this.column));
            element(row, "td", "number dim", call[2] ? `${grouped(call[2])} call${call[2] > 1 ? "s" : ""}` : "");
            row.onclick = () => this.choose(relative);
        }
    }

    showSource({ lines, note, total }) {
        const hint = "The page has only the costliest functions' source; report --annotate shows any.";
        if (note || !lines) element(this.detail, "p", lines ? "warning" : "dim", note ?? hint);
        if (!lines?.length) return;
        const table = element(element(this.detail, "div", "table source"), "table");
        const cell = (row, value) => element(row, "td", "number", value ? this.count(value, this.column) : "");
        let last = 0;
        for (const line of lines) {
            const row = element(table, "tr");
            if (typeof line === "string") {
                for (const title of [this.events[this.column].name, this.stacks ? "in calls" : "", "line"])
                    element(row, "th", "number", title);
                element(row, "th", "", line);
                last = 0;
                continue;
            }
            const [number, text, self, called] = line;
            const cost = (self[this.column] ?? 0) + (called[this.column] ?? 0);
            cell(row, self[this.column]);
            cell(row, called[this.column]);
            element(row, "td", "number dim", number || "");
            element(row, "td", "code", text);
            row.style.setProperty("--heat", Math.min(1, Math.sqrt(cost / (total[this.column] || 1))));
            row.classList.toggle("gap", last > 0 && number > last + 1);
            last = number;
        }
    }

    showDetail() {
        this.detail.replaceChildren();
        if (!this.chosen) return;
        element(this.detail, "h3", "", `${this.chosen.name} in ${this.chosen.module}`);
        const relatives = element(this.detail, "div", "relatives");
        this.showRelatives(relatives, "Callers", 1, 0);
        this.showRelatives(relatives, "Callees", 0, 1);
        this.showSource(this.chosen);
    }
}

// Its columns are the new and the old profile of each event.
class Difference extends Flame {
    constructor(figure, data) {
        super(figure, data.flame, data.events.flatMap(({ name }) => [`${name}: new widths`, `${name}: old widths`]));
        this.events = data.events;
        element(figure, "figcaption", "",
                "Red frames cost more than they did, with what they call, and blue ones less; the deeper the " +
                "colour, the larger the change. What has vanished shows only with the old widths.");
        this.update();
    }

    change(node, kind = "total") {
        const first = this.column - (this.column % 2);
        return node[kind][first] - node[kind][first + 1];
    }

    // Sampling gives each side a standard error of about the root of its count times the period.
    isNoise(node) {
        const first = this.column - (this.column % 2);
        const [newEvery, oldEvery] = this.events[first / 2].every;
        return Math.abs(this.change(node)) <= 3 * Math.sqrt(node.total[first] * newEvery + node.total[first + 1] * oldEvery);
    }

    update() {
        this.column = this.chooser.selectedIndex;
        this.largest = this.nodes.reduce((largest, node) => Math.max(largest, Math.abs(this.change(node))), 1);
        super.update();
    }

    // By name, so that a frame keeps its neighbours when the widths are changed.
    order(a, b) {
        return (a.name > b.name) - (a.name < b.name);
    }

    fill(node) {
        const depth = this.isNoise(node) ? 0 : Math.sqrt(Math.abs(this.change(node)) / this.largest);
        const lightness = darkScheme.matches ? 26 + 12 * depth : 88 - 22 * depth;
        return `hsl(${this.change(node) > 0 ? 2 : 214} ${Math.min(90, 160 * depth)}% ${lightness}%)`;
    }

    describe(node) {
        const first = this.column - (this.column % 2);
        const event = this.events[first / 2];
        const [now, before] = node.total.slice(first);
        const share = before ? `, ${signed(now - before, change => percent(change, before))}` : "";
        return [
            ["old total", marked(before, event)],
            ["new total", marked(now, event)],
            ["change", signed(now - before, grouped) + share + (now !== before && this.isNoise(node) ? " (noise)" : "")],
            ["of that in itself", signed(this.change(node, "self"), grouped)],
        ];
    }
}

Object.assign(drawers, {
    profile: (figure, data) => new Profile(figure, data),
    difference: (figure, data) => new Difference(figure, data),
});
