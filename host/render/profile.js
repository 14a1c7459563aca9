// The page of a profile: a flame graph over a table of functions.

const TABLE_ROWS_STEP = 200; // rows are added this many at a time, as the table is scrolled

class Profile extends Flame {
    constructor(figure, data) {
        super(figure, data.flame, data.events.map(event => event.name), data.mainEvent);
        const { events, stacks, functions, inlined, calls } = data;
        Object.assign(this, { events, stacks, functions, inlined, calls });
        this.words = { self: "self", total: data.totalWord };
        this.hues = new Map([...new Set(functions.map(f => f.module))].map((name, i) => [name, 60 + i * GOLDEN_ANGLE]));
        this.linkFrames();
        this.toDetail = this.bar.insertBefore(element(this.bar, "button"), this.status);
        this.toDetail.onclick = () => this.detail.pane.scrollIntoView();
        element(figure, "figcaption", "",
                (stacks ? "Callers are above what they call" : "Without -g there are no callers") +
                "; each module has a colour, and inlined functions are paler. Click a frame to zoom in, and " +
                "press Escape to zoom out.");
        this.heading = element(figure, "h3");
        this.scroller = element(figure, "div", "table functions");
        this.scroller.onscroll = () => {
            if (this.scroller.scrollTop + 2 * this.scroller.clientHeight > this.scroller.scrollHeight) this.addRows();
        };
        this.detail = new FunctionDetail(figure, this);
        this.restore();
    }

    // Gives each frame its row of the table, and the self that the row has: inlined code is part of it.
    linkFrames() {
        const byName = new Map(this.functions.toReversed().map(f => [`${f.module}\n${f.name}`, f]));
        for (const node of this.nodes)
            node.function = node.isInlined ? node.parent.function : byName.get(`${node.module}\n${node.name}`);
        for (const node of this.nodes) node.own = [...node.self];
        for (const node of this.nodes.toReversed())
            if (node.isInlined) node.own.forEach((count, i) => (node.parent.own[i] += count));
    }

    view() {
        return { ...super.view(), function: this.functions.indexOf(this.chosen) };
    }

    show(view) {
        this.chosen = this.functions[Number(view.function)] ?? this.functions[0];
        super.show(view);
    }

    count(value, event) {
        return marked(value, this.events[event]);
    }

    listColumns() {
        const text = (title, key) => ({ title, key: f => f[key].toLowerCase(), text: f => f[key], className: key });
        const calls = f => (f.calls ? grouped(f.calls) + (f.isJumpedTo ? "+" : "") : "");
        const counts = (event, i, kind) => [
            { title: `${this.stacks ? this.words[kind] + " " : ""}${event.name}`, key: f => -f[kind][i], text: f => this.count(f[kind][i], i) },
            ...(event.every ? [{ title: "\u00b1", text: f => grouped(f[kind + "Error"][i]), className: "number dim" }] : []),
            { title: "share", key: f => -f[kind][i], text: f => percent(f[kind][i], event.sum) },
        ];
        const remark = f => ("host" in f ? ` (inlined in ${this.functions[f.host].name})`
                                         : f.aliases ? ` (same code: ${f.aliases})` : "");
        return [
            { ...text("function", "name"), text: f => (f.brief || f.name) + remark(f) },
            ...(this.stacks ? ["self", "total"] : ["self"]).flatMap(kind => counts(this.events[this.column], this.column, kind)),
            ...(this.functions.some(f => f.calls) ? [{ title: "calls", key: f => -f.calls, text: calls }] : []),
            text("module", "module"),
            text("source", "place"),
        ];
    }

    update() {
        super.update();
        if (this.tableColumn !== this.column) this.makeTable();
        this.showRows();
        this.choose(this.chosen);
    }

    fill(node) {
        if (!node.module) return shade(0.01, 260, 6);
        return shade(node.isInlined ? 0.04 : 0.1, this.hues.get(node.module), hashOf(node.name) % 5);
    }

    describe(node) {
        const event = this.events[this.column];
        return [["total", node.total], ["self", node.own]].map(([kind, counts]) =>
            [`${kind} ${event.name}${event.every ? " (sampled)" : ""}`,
             `${marked(counts[this.column], event)}, ${percent(counts[this.column], event.sum)}`]);
    }

    visit(node) {
        this.choose(node?.function);
        super.visit(node);
    }

    choose(chosen) {
        if (!chosen) return;
        this.chosen = chosen;
        this.toDetail.textContent = `Show ${(chosen.brief || chosen.name).slice(0, 40)}`;
        for (const row of this.body.rows) row.classList.toggle("chosen", row.shown === chosen);
        this.detail.show(chosen);
    }

    // What a click on a row does.
    open(chosen) {
        this.choose(chosen);
        this.remember();
        this.detail.pane.scrollIntoView({ block: "nearest" });
    }

    // It shows the event that the graph shows.
    makeTable() {
        Object.assign(this, { tableColumn: this.column, columns: this.listColumns(), isReversed: false });
        this.sortBy = this.columns[1];
        this.scroller.replaceChildren();
        const table = element(this.scroller, "table");
        const head = element(element(table, "thead"), "tr");
        for (const column of this.columns) {
            const cell = element(head, "th", column.className ?? "number", column.key ? "" : column.title);
            if (!column.key) continue;
            column.button = element(cell, "button");
            column.button.onclick = () => {
                this.isReversed = column === this.sortBy && !this.isReversed;
                this.sortBy = column;
                this.showRows();
            };
        }
        this.body = element(table, "tbody");
    }

    // Inlined functions have rows only in a search, so that the whole table adds up to the run.
    showRows() {
        const text = this.search.value;
        const all = text ? [...this.functions, ...this.inlined] : this.functions;
        const named = all.filter(f => this.matches(f.name));
        const isWhere = f => [f.module, f.place].some(where => where.toLowerCase().includes(text.toLowerCase()));
        const { key } = this.sortBy;
        this.sorted = (named.length ? named : all.filter(isWhere)).sort((a, b) => (key(a) > key(b)) - (key(a) < key(b)));
        if (this.isReversed) this.sorted.reverse();
        this.heading.textContent = !text ? counted(all.length, "function")
                                 : this.sorted.length ? `${counted(this.sorted.length, "function")} found`
                                 : "No function, module or source file matches";
        for (const column of this.columns.filter(column => column.button))
            column.button.textContent = column.title + (column !== this.sortBy ? "" : this.isReversed ? " \u25b4" : " \u25be");
        this.body.replaceChildren();
        this.scroller.scrollTop = 0;
        this.addRows();
    }

    addRows() {
        for (const shown of this.sorted.slice(this.body.rows.length, this.body.rows.length + TABLE_ROWS_STEP)) {
            const row = Object.assign(element(this.body, "tr", shown === this.chosen ? "chosen" : ""), { shown });
            for (const column of this.columns) element(row, "td", column.className ?? "number", column.text(shown));
            row.cells[0].title = shown.name;
            onPress(row, () => this.open(this.functions[shown.host] ?? shown));
        }
    }
}

drawers.profile = (figure, data) => new Profile(figure, data);
