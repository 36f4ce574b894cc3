// SPDX-License-Identifier: GPL-2.0-only
// The functions and waits with the most time of their own, as text that can be copied.

import { button, byId, element, styled } from "./dom.js";
import { duration, percent } from "./format.js";

const TOP_ROWS = 15;

/**
 * @param {import("./profile.js").Profile} profile
 * @param {import("./profile.js").Sums} sums
 * @param {import("./flame.js").Flame} flame
 */
export function showTop({ frames, nodes }, { self, total }, flame) {
	/** @type {Map<number, number>} A function has a row for its work, and one for each wait. */
	const sums = new Map();
	for (let node = 0; node < self.length; node++) {
		if (!self[node])
			continue;
		const wait = frames[nodes.frame[node]].kind === "wait" ? nodes.frame[node] : 0;
		const key = wait * frames.length + nodes.symbol[node];
		sums.set(key, (sums.get(key) ?? 0) + self[node]);
	}

	const rows = [...sums].sort((a, b) => b[1] - a[1]).slice(0, TOP_ROWS);
	byId("top").replaceChildren(...rows.map(([key, ns]) => {
		const symbol = frames[key % frames.length], leaf = frames[Math.floor(key / frames.length)];
		const wait = leaf.kind === "wait" && leaf !== symbol ? ` ${leaf.name}` : "";
		const bar = styled("meter");
		bar.style.width = percent(ns, rows[0][1]);
		bar.style.background = (wait ? leaf : symbol).color;
		const name = button(() => flame.seek(symbol.name), symbol.name, symbol.name + wait);
		const cells = [bar, percent(ns, total[0]), duration(ns), name, symbol.dso];
		return element("tr", ...cells.map((cell) => element("td", cell)));
	}));
}
