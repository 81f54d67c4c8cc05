/* How a client finds the event service, and learns what it can do and what time it is there. */
#include <time.h>

#include "base/clock.h"
#include "config.h"
#include "soap/onvif/onvif.h"
#include "soap/skeleton.h"
#include "soap/wsn/operations.h"

#define XMLNS " xmlns:tds=\"" WSE_ONVIF_DEVICE_NS "\"" WSE_ONVIF_XMLNS
#define EVENT_CAPABILITIES                                                                   \
	"<tev:Capabilities WSSubscriptionPolicySupport=\"true\" WSPullPointSupport=\"true\"" \
	" WSPausableSubscriptionManagerInterfaceSupport=\"true\""                            \
	" PersistentNotificationStorage=\"false\"/>"

#define DEVICE_OPERATION(name, is_open, handler)                                              \
	{                                                                                     \
		.actions = { WSE_ONVIF_DEVICE_NS "/" name },                                  \
		.reply_action = WSE_ONVIF_DEVICE_NS "/" name "Response", .unaddressed = true, \
		.anonymous = (is_open), .handle = (handler)                                   \
	}

static wse_status handle_get_time(wse_call *call)
{
	time_t now = (time_t)(wse_wall() / 1000);
	struct tm utc;
	gmtime_r(&now, &utc);
	wse_text_addf(
		&call->body,
		"<tds:GetSystemDateAndTimeResponse" XMLNS "><tds:SystemDateAndTime>"
		"<tt:DateTimeType>Manual</tt:DateTimeType>"
		"<tt:DaylightSavings>false</tt:DaylightSavings>"
		"<tt:TimeZone><tt:TZ>UTC0</tt:TZ></tt:TimeZone><tt:UTCDateTime><tt:Time>"
		"<tt:Hour>%d</tt:Hour><tt:Minute>%d</tt:Minute><tt:Second>%d</tt:Second>"
		"</tt:Time><tt:Date>"
		"<tt:Year>%d</tt:Year><tt:Month>%d</tt:Month><tt:Day>%d</tt:Day></tt:Date>"
		"</tt:UTCDateTime></tds:SystemDateAndTime></tds:GetSystemDateAndTimeResponse>",
		utc.tm_hour, utc.tm_min, utc.tm_sec, utc.tm_year + 1900, utc.tm_mon + 1,
		utc.tm_mday);
	return WSE_OK;
}

static void add_address(wse_call *call, const char *element, const char *service)
{
	wse_text address = { 0 };
	wse_text_addf(&address, "%s" WSE_ONVIF_PATH, wse_request_base_url(call->request));
	if (call->source)
		wse_text_addf(&address, "%s/", call->source);
	wse_text_add(&address, service);
	wse_xml_add_leaf(&call->body, element, address.data);
	wse_text_free(&address);
}

static void add_service(wse_call *call, const char *ns, const char *name, const char *capabilities)
{
	wse_text *out = &call->body;
	wse_text_add(out, "<tds:Service>");
	wse_xml_add_leaf(out, "tds:Namespace", ns);
	add_address(call, "tds:XAddr", name);
	if (capabilities)
		wse_text_addf(out, "<tds:Capabilities>%s</tds:Capabilities>", capabilities);
	wse_text_add(out, "<tds:Version><tt:Major>2</tt:Major><tt:Minor>60</tt:Minor></tds:Version>"
	                  "</tds:Service>");
}

static bool says(const xmlNode *element, const char *word)
{
	char *text = wse_xml_text(element);
	bool same = wse_same(text, word);
	free(text);
	return same;
}

static wse_status handle_get_services(wse_call *call)
{
	const xmlNode *include =
		wse_xml_child(call->envelope.content, WSE_ONVIF_DEVICE_NS, "IncludeCapability");
	wse_text_add(&call->body, "<tds:GetServicesResponse" XMLNS ">");
	add_service(call, WSE_ONVIF_DEVICE_NS, "device_service", NULL);
	add_service(call, WSE_ONVIF_EVENTS_NS, "event_service",
	            says(include, "true") || says(include, "1") ? EVENT_CAPABILITIES : NULL);
	wse_text_add(&call->body, "</tds:GetServicesResponse>");
	return WSE_OK;
}

static bool asks_for(const xmlNode *request, const char *category)
{
	WSE_EACH_ELEMENT(asked, request) {
		if (says(asked, category) || says(asked, "All"))
			return true;
	}
	return !wse_xml_first(request);
}

static wse_status handle_get_capabilities(wse_call *call)
{
	bool device = asks_for(call->envelope.content, "Device");
	bool events = asks_for(call->envelope.content, "Events");
	if (!device && !events)
		return wse_call_refuse(call, WSE_ONVIF_FAULT(WSE_RECEIVER, "ActionNotSupported"),
		                       "the only categories here are Device and Events");
	wse_text *out = &call->body;
	wse_text_add(out, "<tds:GetCapabilitiesResponse" XMLNS "><tds:Capabilities>");
	if (device) {
		wse_text_add(out, "<tt:Device>");
		add_address(call, "tt:XAddr", "device_service");
		wse_text_add(out, "</tt:Device>");
	}
	if (events) {
		wse_text_add(out, "<tt:Events>");
		add_address(call, "tt:XAddr", "event_service");
		wse_xml_add_leaf(out, "tt:WSSubscriptionPolicySupport", "true");
		wse_xml_add_leaf(out, "tt:WSPullPointSupport", "true");
		wse_xml_add_leaf(out, "tt:WSPausableSubscriptionManagerInterfaceSupport", "true");
		wse_text_add(out, "</tt:Events>");
	}
	wse_text_add(out, "</tds:Capabilities></tds:GetCapabilitiesResponse>");
	return WSE_OK;
}

/* Recorders tell devices apart by their serial numbers, so each source has its own. */
static wse_status handle_get_device_information(wse_call *call)
{
	wse_source *source = NULL;
	WSE_TRY(wse_wsn_find_source(call, &source));
	wse_text *out = &call->body;
	wse_text_add(out, "<tds:GetDeviceInformationResponse" XMLNS ">");
	wse_xml_add_leaf(out, "tds:Manufacturer", PACKAGE_NAME);
	wse_xml_add_leaf(out, "tds:Model", wse_source_name(source));
	wse_xml_add_leaf(out, "tds:FirmwareVersion", PACKAGE_VERSION);
	wse_text_addf(out, "<tds:SerialNumber>%s-%s</tds:SerialNumber>",
	              wse_pool_identity(call->service->pool), wse_source_name(source));
	wse_xml_add_leaf(out, "tds:HardwareId", wse_source_uri(source));
	wse_text_add(out, "</tds:GetDeviceInformationResponse>");
	return WSE_OK;
}

static wse_status handle_get_event_capabilities(wse_call *call)
{
	wse_text_add(&call->body, "<tev:GetServiceCapabilitiesResponse>" EVENT_CAPABILITIES
	                          "</tev:GetServiceCapabilitiesResponse>");
	return WSE_OK;
}

const wse_operation wse_onvif_get_time =
	DEVICE_OPERATION("GetSystemDateAndTime", true, handle_get_time);
const wse_operation wse_onvif_get_services =
	DEVICE_OPERATION("GetServices", true, handle_get_services);
const wse_operation wse_onvif_get_capabilities =
	DEVICE_OPERATION("GetCapabilities", true, handle_get_capabilities);
const wse_operation wse_onvif_get_device_information =
	DEVICE_OPERATION("GetDeviceInformation", false, handle_get_device_information);
const wse_operation wse_onvif_get_event_capabilities = WSE_ONVIF_OPERATION(
	"EventPortType", "GetServiceCapabilities", handle_get_event_capabilities);

WSE_SOAP_SERVE(device, tds, GetSystemDateAndTime, wse_onvif_get_time)
WSE_SOAP_SERVE(device, tds, GetServices, wse_onvif_get_services)
WSE_SOAP_SERVE(device, tds, GetCapabilities, wse_onvif_get_capabilities)
WSE_SOAP_SERVE(device, tds, GetDeviceInformation, wse_onvif_get_device_information)
WSE_SOAP_SERVE(onvif, tev, GetServiceCapabilities, wse_onvif_get_event_capabilities)
