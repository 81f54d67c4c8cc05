// Connects to the daemon as to a camera, and prints each event as a line until two have come.
const { Cam } = require('onvif');

const { PORT, ONVIF_USER, ONVIF_PASSWORD, ONVIF_TOKENS } = process.env;

function fail(error) {
	console.error(String(error));
	process.exit(1);
}

const camera = new Cam({
	hostname: '127.0.0.1',
	port: Number(PORT),
	username: ONVIF_USER,
	password: ONVIF_PASSWORD,
	useWSSecurity: ONVIF_TOKENS === 'yes',
	autoconnect: false,
});

function call(method) {
	return new Promise((resolve, reject) =>
		camera[method]((error, result) => (error ? reject(error) : resolve(result))));
}

function printEvents(count) {
	return new Promise((resolve, reject) => {
		camera.on('eventsError', reject);
		camera.on('event', ({ topic, message: { message } }) => {
			const item = message.data.simpleItem.$;
			console.log(`${topic._} ${message.$.PropertyOperation} ${item.Name}=${item.Value}`);
			if (--count > 0) return;
			// With no listener left, it renews once more and then unsubscribes.
			camera.removeAllListeners('event');
			resolve();
		});
	});
}

async function main() {
	await call('connect');
	console.log('model', (await call('getDeviceInformation')).model);
	console.log('pull points', (await call('getEventServiceCapabilities')).WSPullPointSupport);
	console.log('topics', Object.keys((await call('getEventProperties')).topicSet.ruleEngine).join());
	await printEvents(2);
}

main().catch(fail);
