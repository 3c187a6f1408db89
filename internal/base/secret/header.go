package secret

import (
	"encoding/base64"
	"net/http"
	"strings"
)

// OfHeader returns the values of a header, and the tokens, logins and cookies inside them.
func OfHeader(header http.Header) (secrets []string) {
	for name, values := range header {
		for _, value := range values {
			secrets = append(secrets, OfHeaderLine(name+":"+value)...)
		}
	}
	return secrets
}

// OfHeaderLine is OfHeader for one line of the form NAME: VALUE.
func OfHeaderLine(line string) (secrets []string) {
	name, value, found := strings.Cut(line, ":")
	if !found {
		return []string{line}
	}
	name, value = http.CanonicalHeaderKey(strings.TrimSpace(name)), strings.TrimSpace(value)
	if name == "Host" || name == "Origin" || name == "User-Agent" {
		return nil
	}
	if scheme, rest, found := strings.Cut(value, " "); found && strings.HasSuffix(name, "Authorization") {
		value = strings.TrimSpace(rest)
		login, err := base64.StdEncoding.DecodeString(value)
		if err == nil && strings.EqualFold(scheme, "Basic") {
			secrets = ofLogin(string(login))
		}
	}
	secrets = append(secrets, value)
	for _, part := range strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(` ,;"`, r) }) {
		secrets = append(secrets, valueOf(part))
	}
	return secrets
}
