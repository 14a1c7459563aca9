// One function of a profile in full: its callers and callees, its source and its instructions.

const RELATIVES_SHOWN = 12; // until the rest are asked for

function onPress(row, action) {
    row.tabIndex = 0;
    row.onclick = action;
    row.onkeydown = event => event.key === "Enter" && action();
}

// The frame that called this one, past any that were inlined.
function callerOf(node) {
    for (node = node.parent; node?.isInlined; ) node = node.parent;
    return node;
}

// Under recursion a function is on the stack several times. Each count goes to the caller of its
// outermost frame and the callee of its innermost, so that both lists add up to its total.
function shareOut(nodes, chosen, column) {
    const callers = new Map(), callees = new Map();
    const add = (shares, node, count) => {
        const relative = node.function ?? node.name;
        shares.set(relative, (shares.get(relative) ?? 0) + count);
    };
    const isInside = [], calleeOf = []; // for each frame, by its number
    for (const node of nodes.slice(1)) {
        const isChosen = node.function === chosen;
        isInside[node.number] = isChosen || isInside[node.parent.number];
        if (isChosen && !node.isInlined && callerOf(node).parent)
            add(callers, callerOf(node), isInside[node.parent.number] ? 0 : node.total[column]);
        if (!node.isInlined && node.parent.function === chosen) add(callees, node, 0);
        if (isChosen || !isInside[node.number]) continue;
        calleeOf[node.number] = node.parent.function === chosen ? node : calleeOf[node.parent.number];
        add(callees, calleeOf[node.number], node.self[column]);
    }
    return { callers, callees };
}

class FunctionDetail {
    constructor(figure, profile) {
        this.profile = profile;
        this.pane = element(figure, "div", "detail");
    }

    get column() {
        return this.profile.column;
    }

    count(value) {
        return value ? this.profile.count(value, this.column) : "";
    }

    table(parent, headings) {
        const table = element(parent, "table");
        const row = element(table, "tr");
        for (const [title, className] of headings) element(row, "th", className, title);
        return table;
    }

    // `own` and `other` are the places of the two functions in a call.
    callCounts(own, other) {
        const { calls, functions } = this.profile;
        return new Map(calls.filter(call => functions[call[own]] === this.chosen)
            .map(call => [functions[call[other]] ?? call[other], call[2]]));
    }

    showRelatives(parent, title, shares, calls) {
        if (!shares.size) return;
        const side = element(parent, "div", "table");
        const table = this.table(side, [[title, "name"], [this.profile.events[this.column].name, "number"],
                                        ["share", "number"], ["calls", "number"]]);
        [...shares].sort((a, b) => b[1] - a[1]).forEach(([relative, count], i) => {
            const row = Object.assign(element(table, "tr"), { hidden: i >= RELATIVES_SHOWN });
            element(row, "td", "name", relative.brief || relative.name || relative).title = relative.name ?? "";
            element(row, "td", "number", this.count(count));
            element(row, "td", "number", count ? percent(count, this.chosen.total[this.column]) : "");
            element(row, "td", "number dim", calls.get(relative) ? grouped(calls.get(relative)) : "");
            if (relative.name) onPress(row, () => this.profile.open(relative));
        });
        if (shares.size <= RELATIVES_SHOWN) return;
        element(side, "button", "", `Show all ${grouped(shares.size)}`).onclick = event => {
            for (const row of table.rows) row.hidden = false;
            event.target.remove();
        };
    }

    heat(row, cost, whole) {
        row.style.setProperty("--heat", Math.min(1, Math.sqrt(cost / (whole[this.column] || 1))));
    }

    showSource({ lines, note, total }) {
        if (note) element(this.pane, "p", "warning", note);
        if (!lines?.some(line => line[0] > 0)) return;
        const table = element(element(this.pane, "div", "table source"), "table");
        let last = 0;
        for (const line of lines) {
            const row = element(table, "tr");
            if (typeof line === "string") {
                for (const title of [this.profile.events[this.column].name, this.profile.stacks ? "in calls" : "", "line"])
                    element(row, "th", "number", title);
                element(row, "th", "", line);
                last = 0;
                continue;
            }
            const [number, text, self, called] = line;
            element(row, "td", "number", this.count(self[this.column]));
            element(row, "td", "number", this.count(called[this.column]));
            element(row, "td", "number dim", number || "");
            element(row, "td", "code", text);
            this.heat(row, (self[this.column] ?? 0) + (called[this.column] ?? 0), total);
            row.classList.toggle("gap", last > 0 && number > last + 1);
            last = number;
        }
    }

    showInstructions({ instructions, self }) {
        if (!instructions?.length) return;
        const table = this.table(element(this.pane, "div", "table source instructions"), [
            [this.profile.events[this.column].name, "number"], ["address", "number"], ["line", ""], ["instruction", ""]]);
        for (const [address, text, counts, place, followsGap] of instructions) {
            const row = element(table, "tr", followsGap ? "gap" : "");
            element(row, "td", "number", this.count(counts[this.column]));
            element(row, "td", "number dim", address);
            element(row, "td", "place dim", place);
            element(row, "td", counts.length ? "code" : "code dim", text);
            this.heat(row, counts[this.column] ?? 0, self);
        }
    }

    show(chosen) {
        const { nodes, stacks, bar, events, words } = this.profile;
        const [self, total] = [chosen.self[this.column], chosen.total[this.column]];
        this.chosen = chosen;
        this.pane.replaceChildren();
        const top = element(this.pane, "div", "controls");
        element(top, "h3", "", `${chosen.name} in ${chosen.module}`);
        element(top, "button", "", "Back to the graph").onclick = () => bar.scrollIntoView();
        if (stacks) {
            const { callers, callees } = shareOut(nodes, chosen, this.column);
            element(this.pane, "p", "dim", `Shares are of its ${words.total} ${events[this.column].name}, ` +
                                           `${this.count(total)}. It has ${percent(self, total)} itself.`);
            const relatives = element(this.pane, "div", "relatives");
            this.showRelatives(relatives, "caller", callers, this.callCounts(1, 0));
            this.showRelatives(relatives, "callee", callees, this.callCounts(0, 1));
        }
        this.showSource(chosen);
        this.showInstructions(chosen);
        if (!chosen.lines || !chosen.instructions)
            element(this.pane, "p", "dim", "The page has only the costliest functions' source and " +
                                           "instructions; ringside report --annotate shows any.");
    }
}
