#ifndef RELAY_NAMES_H
#define RELAY_NAMES_H

#define SOAP "http://www.w3.org/2003/05/soap-envelope"
#define WSA "http://schemas.xmlsoap.org/ws/2004/08/addressing"
#define WSE "http://schemas.xmlsoap.org/ws/2004/08/eventing"
#define WSEN "http://schemas.xmlsoap.org/ws/2004/09/enumeration"
#define WSMAN_STEM "http://schemas.dmtf.org/wbem/wsman/1/wsman"
#define WSMAN "http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd"
#define WSEVENT "urn:wsevent:1"

#define EARLIEST WSMAN_STEM "/bookmark/earliest"

#endif
