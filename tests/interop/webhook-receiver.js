// A webhook receiver made of the packages standardwebhooks and cloudevents, with the secret in
// $SECRET. It prints its URL, and then a line for each event that both accept, or for a refusal.
const http = require("node:http");
const { text } = require("node:stream/consumers");
const { HTTP } = require("cloudevents");
const { Webhook } = require("standardwebhooks");

const webhook = new Webhook(process.env.SECRET);

function receive(headers, body) {
	webhook.verify(body, headers);
	for (const event of [HTTP.toEvent({ headers, body })].flat()) {
		event.validate();
		console.log(event.type, event.datacontenttype, JSON.stringify(event.data));
	}
}

const server = http.createServer(async (request, response) => {
	try {
		receive(request.headers, await text(request));
		response.writeHead(204).end();
	} catch (error) {
		console.log("refused:", error.message);
		response.writeHead(400).end();
	}
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/in`));
