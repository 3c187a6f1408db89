package wire

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/coder/websocket"
	"golang.org/x/net/http/httpguts"
)

// reservedHeaders are those that the upgrade sets or leaves out itself, with the one value that it sends, if any.
var reservedHeaders = map[string]string{
	"Connection": "Upgrade", "Upgrade": "websocket", "Sec-Websocket-Version": "13",
	"Sec-Websocket-Key": "", "Content-Length": "", "Transfer-Encoding": "", "Trailer": "",
}

// upgradeOptions puts each header where the libraries will send it, and refuses one that they would drop. Its
// errors never repeat a value.
func upgradeOptions(header http.Header) (websocket.DialOptions, error) {
	options := websocket.DialOptions{HTTPHeader: http.Header{}, Subprotocols: []string{Subprotocol}}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			if err := addHeader(&options, http.CanonicalHeaderKey(name), value); err != nil {
				return options, fmt.Errorf("the header %s cannot be sent: %w", name, err)
			}
		}
	}
	return options, nil
}

func addHeader(options *websocket.DialOptions, name, value string) error {
	fixed, reserved := reservedHeaders[name]
	switch {
	case !httpguts.ValidHeaderFieldValue(value):
		return errors.New("its value has a line break or a control character")
	case reserved && (fixed == "" || !strings.EqualFold(value, fixed)):
		return errors.New("the WebSocket upgrade decides it")
	case reserved:
	case name == "Host" && options.Host != "", name == "User-Agent" && len(options.HTTPHeader[name]) > 0:
		return errors.New("it is given twice, and a request has only one")
	case name == "Host":
		options.Host = value
		if value == "" || !httpguts.ValidHostHeader(value) {
			return errors.New("its value is not HOST or HOST:PORT")
		}
	case name == "Sec-Websocket-Protocol":
		return addSubprotocols(options, value)
	default:
		options.HTTPHeader.Add(name, value)
	}
	return nil
}

func addSubprotocols(options *websocket.DialOptions, offers string) error {
	for offer := range strings.SplitSeq(offers, ",") {
		offer = strings.TrimSpace(offer)
		if offer == "" {
			return errors.New("it names an empty subprotocol")
		}
		if !slices.Contains(options.Subprotocols, offer) {
			options.Subprotocols = append(options.Subprotocols, offer)
		}
	}
	return nil
}
