// The flame graph of the change between two profiles.

// Its columns are the new and the old profile of each event.
class Difference extends Flame {
    constructor(figure, data) {
        super(figure, data.flame, data.events.flatMap(({ name }) => [`${name}: new widths`, `${name}: old widths`]));
        this.events = data.events;
        element(figure, "figcaption", "",
                "Red frames cost more than they did, with what they call, and blue ones less; the deeper the " +
                "colour, the larger the change. What has vanished shows only with the old widths.");
        this.restore();
    }

    describeMatches() {
        const first = this.column - (this.column % 2);
        const [now, before] = [first, first + 1].map(column => this.matched(this.focus, column));
        const event = this.events[first / 2];
        return `In or under a match${this.focus === this.root ? "" : " in view"}: ` +
               `${marked(before, event)} before, ${marked(now, event)} now`;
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
        return shade(0.14 * depth, this.change(node) > 0 ? 25 : 255, 8 - 14 * depth);
    }

    describe(node) {
        const first = this.column - (this.column % 2);
        const event = this.events[first / 2];
        const [now, before] = node.total.slice(first);
        const share = !before ? ""
                    : now > 10 * before ? `, ${grouped(Math.round(now / before))} times as much`
                    : `, ${signed(now - before, change => percent(change, before))}`;
        return [
            ["old total", marked(before, event)],
            ["new total", marked(now, event)],
            ["change", signed(now - before, grouped) + share + (now !== before && this.isNoise(node) ? " (noise)" : "")],
            ["of that in itself", signed(this.change(node, "self"), grouped)],
        ];
    }
}

drawers.difference = (figure, data) => new Difference(figure, data);
