package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"agentd/converger/redact"
)

const mostRedirects = 10

// RefusedRedirect is the error for a redirect that is not followed. Asking again would not help.
type RefusedRedirect string

func (r RefusedRedirect) Error() string { return string(r) }

// checkRedirect refuses the next request, or settles which headers it carries.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	first, last := earlier[0], earlier[len(earlier)-1]
	switch {
	case len(earlier) > mostRedirects:
		return RefusedRedirect(fmt.Sprintf("the server redirects more than %d times", mostRedirects))
	case last.URL.Scheme == "https" && next.URL.Scheme != "https":
		return RefusedRedirect("the server redirects from https to http, which is refused")
	case next.Method != first.Method && next.Response.StatusCode != http.StatusSeeOther:
		return RefusedRedirect(fmt.Sprintf("a redirect would turn the %s into a %s; give the URL %s", first.Method, next.Method, redact.URL(next.URL)))
	}
	// The standard client sends the last URL as the Referer, and its query may hold a token.
	if first.Header.Get("Referer") == "" {
		next.Header.Del("Referer")
	}
	same := isSameServer(first.URL, next.URL)
	for name, values := range first.Header {
		if !redact.IsCredentialHeader(name) {
			continue
		}
		if same {
			next.Header[name] = values
		} else {
			delete(next.Header, name)
		}
	}
	if same && first.Host != first.URL.Host {
		next.Host = first.Host
	}
	// As with curl, a URL's password is not sent again once the redirects have left its server.
	if isSameServer(last.URL, next.URL) {
		next.URL.User = cmp.Or(next.URL.User, last.URL.User)
	}
	return nil
}

// isSameServer reports whether credentials that were meant for from may go to to. As with curl, the
// scheme, host and port must agree. The one exception is a site that moves its visitors to https.
func isSameServer(from, to *url.URL) bool {
	if !strings.EqualFold(from.Hostname(), to.Hostname()) {
		return false
	}
	was, now := schemeAndPort(from), schemeAndPort(to)
	return was == now || was == "http:80" && now == "https:443"
}

func schemeAndPort(address *url.URL) string {
	usual := "80"
	if address.Scheme == "https" {
		usual = "443"
	}
	return address.Scheme + ":" + cmp.Or(address.Port(), usual)
}
