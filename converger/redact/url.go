package redact

import (
	"net/url"
	"slices"
	"strings"
)

// URL spells an address for a message, without the parts that may be credentials: its password, a
// user name that has no password and so is probably a token, and the values in its query.
func URL(address *url.URL) string {
	// This is what url.URL.Redacted writes. Mask would be percent-encoded.
	const hidden = "xxxxx"
	shown := *address
	if _, hasPassword := shown.User.Password(); shown.User != nil && !hasPassword {
		shown.User = url.User(hidden)
	}
	parameters := strings.Split(shown.RawQuery, "&")
	for i, parameter := range parameters {
		if name, text, _ := strings.Cut(parameter, "="); strings.Trim(text, "=") != "" {
			parameters[i] = name + "=" + hidden
		} else if len(name) >= shortestPiece {
			parameters[i] = hidden
		}
	}
	shown.RawQuery, shown.Fragment = strings.Join(parameters, "&"), ""
	return shown.Redacted()
}

// IsCredentialHeader reports whether an HTTP header's name suggests that its value is a secret.
func IsCredentialHeader(name string) bool {
	return slices.ContainsFunc([]string{"auth", "cookie", "token", "key", "secret", "password"}, func(word string) bool {
		return strings.Contains(strings.ToLower(name), word)
	})
}

func isWebAddress(text string) bool {
	return strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
}
