#include "tests/rig/answer.h"

#include <sys/socket.h>
#include <unistd.h>

#define DRIP_MICROSECONDS 20000

#define ENVELOPE(action, body)                                                               \
	"<s:Envelope xmlns:s='" RIG_SOAP "' xmlns:wsa='" RIG_WSA "' xmlns:wsman='" RIG_WSMAN \
	".xsd'><s:Header><wsa:Action>" RIG_WSMAN action "</wsa:Action>"                      \
	"<wsa:RelatesTo>$ID</wsa:RelatesTo></s:Header><s:Body>" body "</s:Body></s:Envelope>"

static const char ack[] = ENVELOPE("/Ack", "");
static const char fault[] =
	ENVELOPE("/fault",
                 "<s:Fault><s:Code><s:Value>s:Receiver</s:Value><s:Subcode><s:Value>$CODE</s:Value>"
                 "</s:Subcode></s:Code><s:Reason><s:Text xml:lang='en'>as scripted</s:Text>"
                 "</s:Reason></s:Fault>");

static rig_answer spell_out(rig_answer answer, bool ack_requested)
{
	if (answer.fault)
		answer.body = test_replace(fault, "$CODE", answer.fault);
	else if (!answer.status && !answer.body && ack_requested)
		answer.body = ack;

	if (!answer.status && answer.fault)
		answer.status = 500;
	else if (!answer.status)
		answer.status = answer.body ? 200 : 202;
	return answer;
}

static bool reply(wse_rig_wire *wire, rig_answer answer, const char *message_id)
{
	const char *body = answer.body ? test_replace(answer.body, "$ID", message_id) : "";
	const char *type = *body ? "Content-Type: application/soap+xml;charset=UTF-8\r\n" : "";

	return rig_send(wire,
	                test_format("HTTP/1.1 %d Scripted\r\nContent-Length: %zu\r\n%s%s\r\n%s",
	                            answer.status, strlen(body), type,
	                            answer.headers ? answer.headers : "", body));
}

static void reset(const wse_rig_wire *wire)
{
	struct linger abortive = { .l_onoff = 1 };

	setsockopt(wire->fd, SOL_SOCKET, SO_LINGER, &abortive, sizeof(abortive));
}

static void send_for_ever(wse_rig_wire *wire, const char *piece, unsigned pause)
{
	rig_send(wire, "HTTP/1.1 200 Scripted\r\nConnection: close\r\n\r\n");
	while (rig_send(wire, piece))
		usleep(pause);
}

bool rig_send_answer(wse_rig_wire *wire, const rig_answer *answer, const char *message_id,
                     bool ack_requested)
{
	if (answer->manner == RIG_REPLY)
		return reply(wire, spell_out(*answer, ack_requested), message_id);

	if (answer->manner == RIG_DRIP)
		send_for_ever(wire, " ", DRIP_MICROSECONDS);
	else if (answer->manner == RIG_ENDLESS)
		send_for_ever(wire, test_repeat("on and on ", 1000), 0);
	reset(wire);
	return false;
}
