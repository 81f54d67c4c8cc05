// Makes elements. Strings only ever become text nodes, so nobody's text is read as markup.

/** @typedef {Node | string} Content */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Content} cell
 * @property {"short" | "number" | "wide"} [kind]
 */

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 * @returns {Kind}
 */
export function find(id, kind) {
	const found = document.getElementById(id);
	if (!(found instanceof kind)) throw new Error(`the page has no ${kind.name} called ${id}`);
	return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...Content} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, className, ...children) {
	const made = document.createElement(tag);
	if (className) made.className = className;
	made.append(...children);
	return made;
}

/**
 * @param {string} text
 * @param {string} tone
 */
export function badge(text, tone) {
	return make("span", `badge ${tone}`, text);
}

/**
 * Leaves alone what has not changed, so that a refresh keeps the focus and selected text.
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function patch(parent, wanted) {
	const present = [...parent.childNodes];
	wanted.forEach((node, index) => {
		const old = present[index];
		if (!old) parent.append(node);
		else if (old.isEqualNode(node)) return;
		else if (old instanceof Element && old.cloneNode().isEqualNode(node.cloneNode()))
			patch(old, [...node.childNodes]);
		else old.replaceWith(node);
	});
	for (const old of present.slice(wanted.length)) old.remove();
}

/**
 * Makes `children` the content of the element with that id.
 * @param {string} id
 * @param {...Content} children
 */
export function show(id, ...children) {
	patch(find(id, HTMLElement), [...make("div", "", ...children).childNodes]);
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Row} row
 */
function cell(column, row) {
	const made = make("td", column.kind ?? "", make("div", "clamped", column.cell(row)));
	made.dataset.title = column.title;
	made.normalize();
	return made;
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {string} whenEmpty
 */
export function table(columns, rows, whenEmpty) {
	if (rows.length === 0) return make("p", "empty", whenEmpty);
	const titles = columns.map((column) => make("th", column.kind ?? "", column.title));
	const body = rows.map((row) => make("tr", "", ...columns.map((column) => cell(column, row))));
	return make("table", "", make("thead", "", make("tr", "", ...titles)), make("tbody", "", ...body));
}
