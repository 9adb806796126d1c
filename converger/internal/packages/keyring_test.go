package packages_test

import (
	_ "embed"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"agentd/converger/internal/host"
	"agentd/converger/internal/packages"
	"agentd/converger/internal/pretend"
)

// gpg made the key, and gave the fingerprint and the digest of its binary form.
const (
	fingerprint = "BDC1CC60660D7437B7948E5B470B104F208B979D"
	ringDigest  = "d2db9eb2890b11948608fe6767485e0cb104bbb364e5d5c4630b59e039711f28"
)

//go:embed testdata/key.asc
var armoredKey string

func TestKeyring(t *testing.T) {
	binary, _, err := packages.Keyring(armoredKey)
	must(t, err)
	for _, text := range []string{armoredKey, strings.ReplaceAll(armoredKey, "\n", "\r\n"), binary} {
		ring, fingerprints, err := packages.Keyring(text)
		if err != nil || !strings.HasSuffix(host.Text(ring).Digest, ringDigest) || !slices.Equal(fingerprints, []string{fingerprint}) {
			t.Errorf("%q gives %x, %q, %v", text, ring, fingerprints, err)
		}
	}
	for _, text := range []string{"", "<html>Not found</html>", armoredKey[:200], binary[:100]} {
		if _, _, err := packages.Keyring(text); err == nil {
			t.Errorf("%q passes for a key", text)
		}
	}
}

func TestFetchKeyUsesTheSystem(t *testing.T) {
	m := pretend.New()
	m.Web = func(r *http.Request) *http.Response {
		if r.URL.String() == "http://keys.example:11371/pks/lookup?op=get&options=mr&search=0x"+fingerprint {
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(armoredKey))}
		}
		return &http.Response{StatusCode: http.StatusNotFound, Status: "404 Not Found", Body: http.NoBody}
	}
	ctx := newContext(t, m, nil)
	if key, err := packages.FetchKey(ctx, packages.KeyserverURL("hkp://keys.example", fingerprint), ""); key != armoredKey {
		t.Errorf("got %q, %v", key, err)
	}
	_, err := packages.FetchKey(ctx, "https://me:secret@keys.example/a.asc", "")
	if err == nil || !strings.HasSuffix(err.Error(), "keys.example/a.asc: the server answered 404 Not Found") || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}
