// Drives chromium to $PAGE. Each line of input is a command, as a JSON array. It is answered with
// a line "ok TEXT" or "failed CAUSE", and then "#NUMBER done".
const { execFileSync } = require("node:child_process");
const { createInterface } = require("node:readline");
const { chromium } = require("playwright-core");

const PATIENCE_MS = 25_000;
// Playwright turns off the rest of the background traffic.
const FLAGS = [
	"--disable-gpu",
	"--disable-quic",
	"--disable-sync",
	"--no-proxy-server",
	"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

// What a page that keeps to itself never causes.
function watchForMishaps(page, origin) {
	const mishaps = [];
	page.on("pageerror", (error) => mishaps.push(error.message));
	page.on("console", (message) => {
		if (/Content.Security.Policy|Trusted/i.test(message.text())) mishaps.push(message.text());
	});
	page.on("request", (request) => {
		if (new URL(request.url()).origin !== origin) mishaps.push(`asked for ${request.url()}`);
	});
	return mishaps;
}

// Runs in the page, so that a test need not wait seconds for each refresh.
function hastenTimers() {
	const wait = window.setTimeout;
	window.setTimeout = (then, ms) => wait(then, ms / 10);
}

function commandsFor(page, mishaps) {
	let longestReply = 0;
	page.on("response", (response) => {
		longestReply = Math.max(longestReply, Number(response.headers()["content-length"]));
	});
	const textOf = (selector) => page.locator(selector).first().innerText();
	return {
		click: (selector) => page.locator(selector).first().click(),
		fill: (selector, text) => page.fill(selector, text),
		count: (selector) => page.locator(selector).count(),
		text: textOf,
		await: (selector, text) =>
			page.locator(selector, { hasText: text }).first().waitFor().catch(async () => {
				throw new Error(`the page has: ${await textOf("body")}`);
			}),
		resize: (width) => page.setViewportSize({ width: Number(width), height: 800 }),
		width: () => page.evaluate(() => document.documentElement.scrollWidth),
		longestReply: () => longestReply,
		mishaps: () => mishaps.join("; "),
	};
}

async function obey(commands) {
	let number = 0;
	for await (const line of createInterface({ input: process.stdin })) {
		const [name, ...words] = JSON.parse(line);
		const answer = await Promise.resolve(commands[name](...words)).then(
			(result) => `ok ${result ?? ""}`,
			(error) => `failed ${error.message}`,
		);
		console.log(`${answer.replace(/\s+/g, " ")}\n#${++number} done`);
	}
}

async function main() {
	const browser = await chromium.launch({
		executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
		chromiumSandbox: process.getuid() !== 0,
		args: FLAGS,
	});
	const url = new URL(process.env.PAGE);
	const page = await browser.newPage({ locale: "en-US" });
	page.setDefaultTimeout(PATIENCE_MS);
	const commands = commandsFor(page, watchForMishaps(page, url.origin));
	await page.addInitScript(hastenTimers);
	await page.goto(url.href);
	await obey(commands);
	await browser.close();
}

main();
