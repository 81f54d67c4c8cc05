// The nodes, the sources and the latest events.
import { badge, find, make, show, table } from "./dom.js";
import { count, timeOfDay } from "./format.js";

/** @import { ClusterNode, LatestEvent, Source } from "./daemon.js" */
/** @import { Column } from "./dom.js" */

/** @type {Column<ClusterNode>[]} */
const NODE_COLUMNS = [
	{ title: "Name", cell: (node) => (node.self ? `${node.name} (this one)` : node.name) },
	{ title: "Roles", cell: (node) => node.roles.join(", ") },
	{ title: "Shards", kind: "number", cell: (node) => count(node.shards) },
];

/** @param {Source} source */
function trouble({ cause, publishers }) {
	const silent = publishers.filter((publisher) => !publisher.available).map(({ name }) => name);
	if (cause) return make("span", "bad", cause);
	return silent.length ? make("span", "warn", `publishers not available: ${silent.join(", ")}`) : "";
}

/** @type {Column<Source>[]} */
const SOURCE_COLUMNS = [
	{
		title: "State",
		kind: "short",
		cell: (source) => (source.available ? badge("available", "good") : badge("unavailable", "bad")),
	},
	{ title: "Name", cell: (source) => source.name },
	{ title: "Plugin", kind: "short", cell: (source) => source.plugin ?? "" },
	{ title: "Resource", kind: "wide", cell: (source) => source.uri },
	{ title: "Bad input", kind: "number", cell: (source) => count(source.badInput) },
	{ title: "Trouble", kind: "wide", cell: trouble },
];

/** @type {Column<LatestEvent>[]} */
const EVENT_COLUMNS = [
	{ title: "Time", kind: "short", cell: (event) => make("span", "quiet", timeOfDay(event.time)) },
	{ title: "Source", cell: (event) => event.source },
	{ title: "Subject", cell: (event) => event.subject ?? "" },
	{ title: "Event", kind: "wide", cell: (event) => make("code", "", event.xml) },
];

/** @param {ClusterNode[] | null} nodes */
export function showNodes(nodes) {
	find("cluster", HTMLElement).hidden = !nodes;
	show("scope", nodes ? " on this node" : "");
	const byName = [...(nodes ?? [])].sort((a, b) => a.name.localeCompare(b.name));
	show("nodes", table(NODE_COLUMNS, byName, "No node is alive."));
}

/** @param {Source[]} sources */
export function showSources(sources) {
	show("sources", table(SOURCE_COLUMNS, sources, "There is no source that you may use."));
}

/** @param {LatestEvent[]} events */
export function showEvents(events) {
	show("events", table(EVENT_COLUMNS, events, "There are no recent events that you may read."));
}
