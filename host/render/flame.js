// A flame graph. It follows page.js, whose helpers it uses. Names only ever become text.
//
// It is not d3-flame-graph because that, with its parts of d3, is over ten times the size, is not in
// Debian, and makes SVG elements for each frame, where a canvas copes with 50,000.

const FRAME_HEIGHT = 18;
const FRAME_WIDTH_MIN = 0.4; // pixels; a narrower frame is not drawn
const FLAME_ROWS_MIN = 4;
const CALLERS_IN_VIEW = 2; // above the frame that is zoomed into

const percent = (part, whole) => `${((100 * part) / (whole || 1)).toFixed(2)}%`;
const signed = (value, format) => (value > 0 ? "+" : "") + format(value);

// The text itself if one of `names` contains it, as with "operator()"; otherwise a regular expression.
function matcher(text, names) {
    const contains = name => name.toLowerCase().includes(text.toLowerCase());
    if (names.some(contains)) return contains;
    try {
        const pattern = new RegExp(text, "i");
        return name => pattern.test(name);
    } catch {
        return contains; // such as "hash(int"
    }
}

// Colours of one lightness have one contrast with the text, whatever their hue.
const shade = (chroma, hue, step = 0) =>
    `oklch(${darkScheme.matches ? 40 - step : 82 + step}% ${chroma} ${hue})`;

function hashOf(text) {
    let hash = 7;
    for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) >>> 0;
    return hash;
}

// Callers above callees. The subclass says how frames are coloured and described.
class Flame {
    constructor(figure, { names, nodes }, columnNames, firstColumn = 0) {
        this.nodes = nodes.map(([parent, name, isInlined, self, total]) =>
            ({ parent, name: names[name][0], module: names[name][1], brief: names[name][2], isInlined,
               self, total, children: [] }));
        this.nodes.forEach((node, i) => {
            node.number = i;
            node.parent = i ? this.nodes[node.parent] : null;
            node.parent?.children.push(node);
        });
        this.root = this.focus = this.nodes[0];
        this.column = this.firstColumn = firstColumn;
        this.names = names.map(([name]) => name);
        this.number = [...document.querySelectorAll("figure")].indexOf(figure);

        const bar = (this.bar = element(figure, "div", "controls"));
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

        this.search.oninput = this.chooser.onchange = () => {
            this.update();
            history.replaceState(null, "", this.address());
        };
        this.reset.onclick = () => this.visit(this.root);
        this.canvas.onpointermove = event => this.hover(event.offsetX, event.offsetY);
        this.canvas.onpointerleave = () => (this.tip.hidden = true);
        this.canvas.onclick = event => this.visit(this.frameAt(event.offsetX, event.offsetY));
        addEventListener("keydown", event => {
            const clearsSearch = event.target === this.search && this.search.value;
            if (event.key === "Escape" && !clearsSearch && this.focus !== this.root) this.visit(this.root);
        });
        addEventListener("popstate", () => this.restore());
        addEventListener("resize", () => this.paint());
        darkScheme.addEventListener("change", () => this.paint());
    }

    // The view is kept in the page's address, so that Back and a reload find it again.
    view() {
        return { search: this.search.value, event: this.chooser.selectedIndex, zoom: this.focus.number };
    }

    address() {
        return "#" + new URLSearchParams({ figure: this.number, ...this.view() });
    }

    remember() {
        if (this.address() !== location.hash) history.pushState(null, "", this.address());
    }

    restore() {
        const view = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
        this.show(view.figure === String(this.number) ? view : {});
    }

    show({ search = "", event = this.firstColumn, zoom = 0 }) {
        this.search.value = search;
        this.chooser.selectedIndex = this.chooser.options[event] ? event : this.firstColumn;
        this.focus = this.nodes[Number(zoom)] ?? this.root;
        this.update();
        this.zoom(this.focus);
    }

    // After the search or the column has changed.
    update() {
        this.matches = matcher(this.search.value, this.names);
        const matching = new Set(this.search.value ? this.names.filter(this.matches) : []);
        this.column = this.chooser.selectedIndex;
        for (const node of this.nodes) {
            node.isMatch = node.parent && matching.has(node.name);
            node.children.sort((a, b) => this.order(a, b));
        }
        if (!this.focus.total[this.column]) this.focus = this.root;
        this.showStatus();
        this.paint();
    }

    // How much of `top` is in or under a match.
    matched(top, column) {
        for (let node = top; node; node = node.parent) if (node.isMatch) return top.total[column];
        let sum = 0;
        for (const pending = [top]; pending.length; ) {
            const node = pending.pop();
            if (node.isMatch) sum += node.total[column];
            else for (const child of node.children) pending.push(child);
        }
        return sum;
    }

    describeMatches() {
        const share = top => percent(this.matched(top, this.column), top.total[this.column]);
        return `In or under a match: ${share(this.root)} of the run` +
               (this.focus === this.root ? "" : `, ${share(this.focus)} of what is in view`);
    }

    showStatus() {
        const isFound = this.nodes.some(node => node.isMatch);
        this.status.textContent = isFound ? this.describeMatches() : this.search.value && "No frame matches";
    }

    order(a, b) {
        return b.total[this.column] - a.total[this.column];
    }

    // What a click on a frame does.
    visit(node) {
        if (!node) return;
        this.zoom(node);
        this.remember();
    }

    zoom(node) {
        this.focus = node;
        this.tip.hidden = true;
        this.showStatus();
        this.paint();
        const depth = this.rows.findIndex(row => row[0].node === node);
        this.window.scrollTop = (depth - CALLERS_IN_VIEW) * FRAME_HEIGHT;
    }

    layOut(width) {
        const rows = [];
        for (let node = this.focus.parent; node; node = node.parent) rows.unshift([{ node, x: 0, width, isCaller: true }]);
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
        const [ink, match, matchInk] = ["text", "match", "match-text"].map(colour);
        const isSearching = this.nodes.some(node => node.isMatch);
        pen.scale(devicePixelRatio, devicePixelRatio);
        Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle", strokeStyle: ink });
        this.rows.forEach((row, depth) => row.forEach(({ node, x, width, isCaller }) => {
            const y = depth * FRAME_HEIGHT;
            pen.fillStyle = node.isMatch ? match : isCaller || isSearching ? shade(0.01, 260, 6) : this.fill(node);
            pen.fillRect(x, y, width > 2 ? width - 1 : width, FRAME_HEIGHT - 1);
            if (node === this.focus && node !== this.root) pen.strokeRect(x + 0.5, y + 0.5, width - 2, FRAME_HEIGHT - 2);
            pen.fillStyle = node.isMatch ? matchInk : ink;
            if (width > 24) pen.fillText(fitted(pen, node.brief || node.name, width - 7), x + 4, y + FRAME_HEIGHT / 2);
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
