package builtin

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"agentd/converger/internal/host"
	"agentd/converger/internal/pretend"
)

// site serves "hello", and writes each request for /log to the working folder.
func site(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(cmp.Or[io.ReadCloser](r.Body, http.NoBody))
	switch r.URL.Path {
	case "/hello":
		w.Header().Set("ETag", `"1"`)
		fmt.Fprint(w, "hello")
	case "/log":
		_ = hostUnderTest.ReplaceFile("log", fmt.Appendf(nil, "%s %s:%s", r.Method, r.Header.Get("X-Test"), body), 0o600) // the case checks it
	default:
		http.NotFound(w, r)
	}
}

var loopback = sync.OnceValue(func() string { return httptest.NewServer(http.HandlerFunc(site)).URL })

// withSite lets the pretend host of each case reach the site.
func withSite(cases []conformance) []conformance {
	for i := range cases {
		cases[i].pretend = func(_ *testing.T, m *pretend.Machine) {
			m.Web = func(r *http.Request) *http.Response {
				answer := httptest.NewRecorder()
				site(answer, r)
				return answer.Result()
			}
		}
	}
	return cases
}

func served(path string) function { return func(...any) (any, error) { return loopback() + path, nil } }

func init() {
	var requests []conformance
	for action, body := range map[string]string{"get": "", "head": "", "post": "m", "put": "m", "patch": "m", "delete": "", "options": ""} {
		requests = append(requests, conformance{about: action, name: "x", repeats: true, check: `is "$(cat log)" "` + strings.ToUpper(action) + ` h:` + body + `"`,
			props: props{"action": action, "url": served("/log"), "message": "m", "headers": props{"X-Test": "h"}}})
	}
	local := function(func(...any) (any, error) {
		path, err := filepath.Abs("from")
		return "file://" + path, err
	})
	addCases(map[string][]conformance{"http_request": withSite(requests), "remote_file": withSite([]conformance{
		{about: "new", name: "f", props: props{"source": served("/hello"), "mode": "600"}, check: `is "$(cat f) $(stat -c %a f)" "hello 600"`},
		{about: "mirrors and a checksum", setup: `echo old > f; echo wrong > from`, name: "f", check: `is $(cat f) hello`,
			props: props{"source": []any{served("/none"), local, served("/hello")}, "checksum": host.Text("hello").Digest}},
		{about: "a file URL", setup: `echo local > from`, name: "f", props: props{"source": local}, check: `cmp from f`},
		{about: "if missing", name: "f", props: props{"action": "create_if_missing", "source": served("/hello")}, check: `is $(cat f) hello`},
		{about: "delete needs no source", setup: `touch f`, name: "f", props: props{"action": "delete"}, check: `test ! -e f`},
		{about: "touch", setup: `touch f`, name: "f", props: props{"action": "touch", "source": served("/hello")}, repeats: true, check: `is $(cat f) hello`},
	})})
}
