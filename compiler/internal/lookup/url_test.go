package lookup

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func serve(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/lines":
		fmt.Fprint(w, "a\r\nb\n")
	case "/who":
		user, password, _ := r.BasicAuth()
		fmt.Fprintf(w, "%s:%s:%s", user, password, r.Header.Get("X-Token"))
	case "/to":
		http.Redirect(w, r, r.URL.RawQuery, http.StatusFound)
	case "/loop":
		http.Redirect(w, r, "/loop", http.StatusFound)
	case "/stall":
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	case "/endless":
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<16))
		}
	case "/cut":
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "half")
	default:
		http.NotFound(w, r)
	}
}

func TestURL(t *testing.T) {
	plain, other := httptest.NewServer(http.HandlerFunc(serve)), httptest.NewServer(http.HandlerFunc(serve))
	secure := httptest.NewUnstartedServer(http.HandlerFunc(serve))
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	for _, server := range []*httptest.Server{plain, other, secure} {
		t.Cleanup(server.Close)
	}
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
	folder := folderWith(t, map[string]string{"ca.pem": string(authority)}, asItIs)
	credentials := options{"username": "al", "password": "pw", "headers": options{"X-Token": "t"}}
	for _, e := range []example{
		{"url", plain.URL + "/lines", nil, `["a", "b"]`},
		{"url", plain.URL + "/lines", options{"split_lines": false}, `["a\r\nb\n"]`},
		{"url", plain.URL + "/to?/who", credentials, `["al:pw:t"]`},
		{"url", plain.URL + "/to?" + other.URL + "/who", credentials, `["::"]`},
		{"url", plain.URL + "/to?/who", options{"follow_redirects": "none"}, "error: 302 Found"},
		{"url", plain.URL + "/loop", nil, "error: more than 10 times"},
		{"url", plain.URL + "/stall", options{"timeout": 0.05}, "error: raise the option timeout"},
		{"url", plain.URL + "/endless", nil, "error: larger than 16 MB"},
		{"url", plain.URL + "/cut", nil, "error: unexpected EOF"},
		{"url", strings.Replace(plain.URL, "://", "://al:pw@", 1), nil, "error: al:xxxxx@"},
		{"url", "file://" + folder + "/ca.pem", nil, "error: not a valid http"},
		{"url", secure.URL + "/lines", nil, "error: certificate"},
		{"url", secure.URL + "/lines", options{"ca_path": "ca.pem"}, `["a", "b"]`},
		{"url", secure.URL + "/lines", options{"validate_certs": false}, `["a", "b"]`},
		{"url", secure.URL + "/to?" + plain.URL, options{"ca_path": "ca.pem"}, "error: from https to http"},
	} {
		e.check(t, folder)
	}

	c := newCall(t, folder, plain.URL+"/who", options{"password": "opensesame", "headers": options{"X-Token": "abracadabra"}})
	if _, err := fetchURL(c); err != nil || !c.Secrets.Contains("opensesame") || !c.Secrets.Contains("abracadabra") {
		t.Errorf("the credentials did not become secrets (%v)", err)
	}
}

// Go sends no request for a loopback address through a proxy, so this looks at the options instead.
func TestProxyVariablesCountUnlessTurnedOff(t *testing.T) {
	for _, use := range []bool{true, false} {
		options, err := urlOptions{UseProxy: toggle(use), FollowRedirects: "safe"}.clientOptions(nil)
		if err != nil || options.NoProxy == use {
			t.Errorf("with use_proxy %t, NoProxy is %t (%v)", use, options.NoProxy, err)
		}
	}
}
