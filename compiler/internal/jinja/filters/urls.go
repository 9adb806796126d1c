package filters

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"agentd/compiler/internal/jinja/py"
)

var (
	// Like Python's urlsplit, and unlike net/url, this neither checks nor decodes the parts.
	urlParts = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^(?:([A-Za-z][A-Za-z0-9+.-]*):)?(?://([^/?#]*))?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$`)
	})
	percentEscape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[0-9A-Fa-f]{2}|\+`) })
)

func addURLs(t py.Table) {
	t.Add("urlsplit query?", onText(splitURL))
	t.Add("urldecode", onText(func(text string, _ *py.Args) (any, error) {
		text = percentEscape().ReplaceAllStringFunc(text, func(escape string) string {
			plain, _ := url.QueryUnescape(escape) // the pattern admits only valid escapes
			return plain
		})
		if !utf8.ValidString(text) {
			return nil, errors.New("the decoded text is not valid UTF-8")
		}
		return text, nil
	}))
}

func splitURL(text string, a *py.Args) (any, error) {
	text = strings.TrimLeftFunc(text, func(r rune) bool { return r <= ' ' })
	parts := urlParts().FindStringSubmatch(strings.NewReplacer("\t", "", "\r", "", "\n", "").Replace(text))
	at := strings.LastIndexByte(parts[2], '@')
	user, password, hasPassword := strings.Cut(parts[2][:max(at, 0)], ":")
	host, port, err := splitHost(parts[2][at+1:])
	if err != nil {
		return nil, err
	}
	all, err := py.NewDict([]py.Entry{
		{Key: "fragment", Value: parts[5]}, {Key: "hostname", Value: onlyIf(host != "", host)}, {Key: "netloc", Value: parts[2]},
		{Key: "password", Value: onlyIf(hasPassword, password)}, {Key: "path", Value: parts[3]}, {Key: "port", Value: port},
		{Key: "query", Value: parts[4]}, {Key: "scheme", Value: strings.ToLower(parts[1])}, {Key: "username", Value: onlyIf(at >= 0, user)},
	})
	name := a.Text("query", "")
	if name == "" || err != nil {
		return all, err
	}
	part, found, err := py.Lookup(all, name)
	if !found {
		return nil, fmt.Errorf("a URL has no part %q; choose from scheme, netloc, username, password, hostname, port, path, query, fragment", name)
	}
	return part, err
}

func splitHost(text string) (host string, port any, err error) {
	host, digits, _ := strings.Cut(text, ":")
	if strings.ContainsAny(text, "[]") {
		var closed bool
		if host, digits, closed = strings.Cut(text[1:], "]"); !closed || text[0] != '[' {
			return "", nil, errors.New("the URL's host has a stray bracket; write an IPv6 address as [::1]")
		}
		_, digits, _ = strings.Cut(digits, ":")
	}
	name, _, _ := strings.Cut(host, "%")
	number, err := strconv.ParseUint(digits, 10, 16)
	if digits != "" && err != nil {
		return "", nil, errors.New("the URL's port must be a number from 0 to 65535")
	}
	return py.Lower(name) + host[len(name):], onlyIf(digits != "", int64(number)), nil
}
