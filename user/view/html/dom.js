// SPDX-License-Identifier: GPL-2.0-only
// Elements and canvases. Names from the profile only ever enter the page as text.

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 */
export function find(selector, type) {
	const found = document.querySelector(selector);
	if (!(found instanceof type))
		throw new Error(`the page has no ${selector}`);
	return found;
}

/** @param {string} id */
export function byId(id) {
	return find(`#${id}`, HTMLElement);
}

/**
 * @param {string} tag
 * @param {...(string | Node)} children
 */
export function element(tag, ...children) {
	const made = document.createElement(tag);
	made.append(...children);
	return made;
}

/**
 * @param {string} className
 * @param {...(string | Node)} children
 */
export function styled(className, ...children) {
	return Object.assign(element("span", ...children), { className });
}

/** @param {string} color */
export function swatch(color) {
	const made = styled("swatch");
	made.style.background = color;
	return made;
}

/**
 * @param {() => void} action
 * @param {string} title
 * @param {...(string | Node)} children
 */
export function button(action, title, ...children) {
	const made = Object.assign(element("button", ...children), { title });
	made.addEventListener("click", action);
	return made;
}

/** @param {string} name A custom property of the style sheet, without its dashes. */
export function theme(name) {
	return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * Clears a canvas and gives it the screen's resolution. The pen then draws in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 */
export function blank(canvas) {
	const { clientWidth: width, clientHeight: height } = canvas;
	canvas.width = Math.round(width * devicePixelRatio);
	canvas.height = Math.round(height * devicePixelRatio);
	const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	pen.scale(devicePixelRatio, devicePixelRatio);
	pen.font = "12px system-ui, sans-serif";
	pen.textBaseline = "middle";
	return { pen, width, height };
}

/**
 * Writes as much of a text as fits into a width.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {number} width
 */
export function label(pen, text, x, y, width) {
	if (width < 20)
		return;
	// No letter is narrower than two pixels, and C++ names run to thousands of them.
	const letters = Array.from(text.slice(0, width / 2));
	let shown = letters.join("");
	for (let needs; letters.length && (needs = pen.measureText(shown).width) > width;) {
		letters.length = Math.min(letters.length - 1, Math.floor(letters.length * width / needs));
		shown = letters.join("") + "…";
	}
	pen.fillText(shown, x, y);
}

/**
 * A canvas that shows part of a list of rows. Browsers limit the size of a canvas, so this one
 * stays in place while an empty element of the list's full height scrolls behind it.
 */
export class Scroller {
	/**
	 * @param {string} id
	 * @param {number} rowHeight
	 * @param {() => void} draw
	 */
	constructor(id, rowHeight, draw) {
		this.box = byId(id);
		this.spacer = find(`#${id} > div`, HTMLElement);
		this.canvas = find(`#${id} canvas`, HTMLCanvasElement);
		this.rowHeight = rowHeight;
		this.box.addEventListener("scroll", draw);
	}

	/**
	 * Returns a pen in the coordinates of the whole list, and the rows that are in sight.
	 * @param {number} rows
	 */
	blank(rows) {
		const full = rows * this.rowHeight;
		this.spacer.style.height = `${full}px`;
		this.canvas.style.height = `${Math.min(full, this.box.clientHeight)}px`;
		const { pen, width, height } = blank(this.canvas);
		const top = Math.round(this.box.scrollTop);
		pen.translate(0, -top);
		return {
			pen,
			width,
			first: Math.floor(top / this.rowHeight),
			end: Math.min(rows, Math.ceil((top + height) / this.rowHeight)),
		};
	}

	/** @param {MouseEvent} event */
	rowAt(event) {
		return Math.floor((event.offsetY + this.box.scrollTop) / this.rowHeight);
	}
}

/**
 * Shows lines of text beside the pointer while it is over a canvas.
 * @param {HTMLCanvasElement} canvas
 * @param {(event: MouseEvent) => string[]} describe
 */
export function explain(canvas, describe) {
	const tip = byId("tooltip");
	canvas.addEventListener("pointerleave", () => (tip.hidden = true));
	canvas.addEventListener("pointermove", (event) => {
		const lines = event.buttons ? [] : describe(event).filter(Boolean);
		tip.replaceChildren(...lines.map((line) => element("p", line)));
		tip.hidden = !lines.length;
		// Measured at the left edge, where the window does not squeeze it.
		tip.style.left = "0";
		const { offsetWidth: width, offsetHeight: height } = tip;
		const below = event.clientY + 18 + height < innerHeight;
		tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - width - 24))}px`;
		tip.style.top = `${below ? event.clientY + 18 : event.clientY - height - 8}px`;
	});
}
