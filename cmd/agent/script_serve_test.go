package main

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	stdlog "log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/rogpeppe/go-internal/testscript"
)

// serve is `serve FOLDER`: a loopback server for its files, at $URL, and with a certificate that
// nobody trusts, in the file $TLS_CERT, at $TLS_URL.
// It appends each path and status to the file "requests",
// and keeps the last POST's body in "posted".
// The query may ask it to misbehave: cut, stall, flaky (fails once) or private (needs a password).
// A query that ends in to=URL redirects there. The log names any Referer.
func serve(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: serve FOLDER")
	}
	folder, posted := ts.MkAbs(args[0]), ts.MkAbs("posted")
	log, err := os.Create(ts.MkAbs("requests"))
	ts.Check(err)
	ts.Defer(func() { log.Close() })
	var failedOnce atomic.Bool
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			body, _ := io.ReadAll(r.Body)
			_ = os.WriteFile(posted, body, 0o600) // the script misses it
		}
		content, err := os.ReadFile(filepath.Join(folder, path.Clean(r.URL.Path)))
		status, tag, quirk := http.StatusOK, fmt.Sprintf(`"%x"`, sha256.Sum256(content)), r.URL.RawQuery
		_, password, _ := r.BasicAuth()
		_, location, redirects := strings.Cut(quirk, "to=")
		if r.Referer() != "" {
			fmt.Fprintln(log, "Referer:", r.Referer())
		}
		switch {
		case redirects:
			status = http.StatusFound
			w.Header().Set("Location", location)
		case err != nil:
			status = http.StatusNotFound
		case quirk == "private" && password != "opensesame":
			status = http.StatusUnauthorized
		case quirk == "flaky" && !failedOnce.Swap(true):
			status = http.StatusServiceUnavailable
		case r.Header.Get("If-None-Match") == tag:
			status = http.StatusNotModified
		}
		fmt.Fprintln(log, r.URL.Path, status)
		w.Header().Set("ETag", tag)
		if quirk == "cut" || quirk == "stall" {
			w.Header().Set("Content-Length", fmt.Sprint(len(content)+1))
		}
		w.WriteHeader(status)
		fmt.Fprintf(w, "%s", content)
		if quirk == "stall" {
			_ = http.NewResponseController(w).Flush() // the client may have left already
			<-r.Context().Done()
		}
	})
	plain, secure := httptest.NewServer(handler), httptest.NewUnstartedServer(handler)
	secure.Config.ErrorLog = stdlog.New(io.Discard, "", 0)
	secure.StartTLS()
	ts.Defer(plain.Close)
	ts.Defer(secure.Close)
	ts.Setenv("URL", plain.URL)
	ts.Setenv("TLS_URL", secure.URL)
	ts.Setenv("TLS_CERT", ts.MkAbs(".server.pem"))
	ts.Check(os.WriteFile(ts.Getenv("TLS_CERT"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))
	ts.Setenv("PRIVATE_URL", strings.Replace(plain.URL, "://", "://al:opensesame@", 1))
}
