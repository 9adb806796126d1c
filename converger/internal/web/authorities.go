package web

import (
	"bytes"
	"crypto/x509"
	"os"
	"path/filepath"
	"sync"
)

// These are the places where crypto/x509 looks on Linux. Only the first bundle that exists counts.
var (
	authorityBundles = []string{
		"/etc/ssl/certs/ca-certificates.crt",
		"/etc/pki/tls/certs/ca-bundle.crt",
		"/etc/ssl/ca-bundle.pem",
		"/etc/pki/tls/cacert.pem",
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
		"/etc/ssl/cert.pem",
	}
	authorityFolders = []string{"/etc/ssl/certs", "/etc/pki/tls/certs"}
)

// parsed saves parsing the same certificates for each request, which costs far more than reading them.
var parsed struct {
	sync.Mutex
	text []byte
	pool *x509.CertPool
}

// hostAuthorities returns the certificate authorities that the host trusts now. x509.SystemCertPool
// reads them once in a process, and so misses any that a run installs or removes.
func hostAuthorities(getenv func(string) string) *x509.CertPool {
	text := readAuthorities(getenv)
	parsed.Lock()
	defer parsed.Unlock()
	if parsed.pool == nil || !bytes.Equal(text, parsed.text) {
		parsed.text, parsed.pool = text, x509.NewCertPool()
		parsed.pool.AppendCertsFromPEM(text)
	}
	return parsed.pool
}

// readAuthorities passes over what it cannot read, since most of these places exist only on some distributions.
func readAuthorities(getenv func(string) string) (text []byte) {
	add := func(path string) bool {
		data, err := os.ReadFile(path)
		text = append(append(text, data...), '\n')
		return err == nil
	}
	bundles, folders := authorityBundles, authorityFolders
	if file := getenv("SSL_CERT_FILE"); file != "" {
		bundles = []string{file}
	}
	if list := getenv("SSL_CERT_DIR"); list != "" {
		folders = filepath.SplitList(list)
	}
	for _, bundle := range bundles {
		if add(bundle) {
			break
		}
	}
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			add(filepath.Join(folder, entry.Name()))
		}
	}
	return text
}
