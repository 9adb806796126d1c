package web

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
)

// echo redirects to its query if it has one, and otherwise tells what it was sent.
func echo(w http.ResponseWriter, r *http.Request) {
	if r.URL.RawQuery != "" {
		w.Header().Set("Location", r.URL.RawQuery)
		w.WriteHeader(http.StatusFound)
		return
	}
	_, password, _ := r.BasicAuth()
	fmt.Fprintf(w, "%s|%s|%s|%s|%t", password, r.Header.Get("X-Token"), r.Header.Get("Accept"), r.Referer(), r.Host == "site.test")
}

func start(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func get(t *testing.T, options Options, address string) string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Host, request.Header = "site.test", http.Header{"X-Token": {"t"}, "Accept": {"a"}}
	response, err := NewClient(options, os.Getenv).Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

func TestCredentialsFollowOnlyToTheSameServer(t *testing.T) {
	own, other := start(t, echo), start(t, echo)
	private := strings.Replace(own, "://", "://al:pw@", 1)
	for location, want := range map[string]string{
		"/next":                           "pw|t|a||true",
		own + "/next":                     "pw|t|a||true",
		strings.TrimPrefix(own, "http:"):  "pw|t|a||true",
		other:                             "||a||false",
		other + "/?/next":                 "||a||false",
		other + "/?" + own:                "|t|a||true",
		"http://127.0.0.1:port/?token=xy": "the server redirects to an address that is not a valid URL",
	} {
		if got := get(t, Options{}, private+"/?"+location); got != want {
			t.Errorf("after a redirect to %s: got %q, want %q", location, got, want)
		}
	}
}

func TestWhichServersAreTheSame(t *testing.T) {
	for pair, want := range map[string]bool{
		"https://a.test https://A.test:443": true, "http://a.test https://a.test": true, "http://a.test:81 https://a.test:81": false,
		"https://a.test https://a.test:444": false, "https://a.test https://b.a.test": false, "http://a.test http://a.test:443": false,
	} {
		first, second, _ := strings.Cut(pair, " ")
		from, _ := url.Parse(first)
		to, _ := url.Parse(second)
		if got := isSameServer(from, to); got != want {
			t.Errorf("%s: got %t", pair, got)
		}
	}
}

func TestProxy(t *testing.T) {
	target := start(t, echo)
	proxy := start(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "proxied") })
	for options, want := range map[Options]string{
		{Proxy: proxy}: "proxied",
		{Proxy: strings.TrimPrefix(proxy, "http://")}: "proxied",
		{Proxy: proxy, NoProxy: true}:                 "|t|a||true",
		{Proxy: "http://al:p%w@127.0.0.1"}:            "the proxy is not a valid URL",
	} {
		if got := get(t, options, target); !strings.HasPrefix(got, want) {
			t.Errorf("%+v: got %q, want %q", options, got, want)
		}
	}
}
