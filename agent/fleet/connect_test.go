package fleet

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nkeys"
)

func writeFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, content, 0o600))
	return path
}

// selfSigned serves as the authority, the server and the client.
func selfSigned(t *testing.T, address string) (certFile, keyFile string) {
	ip, _, err := net.SplitHostPort(address)
	check(t, err)
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.ParseIP(ip)}, IsCA: true, BasicConstraintsValid: true}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	return writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

func TestTLSAndNKeys(t *testing.T) {
	t.Parallel()
	server := newServer(t)
	cert, key := selfSigned(t, server.Address)
	stranger, _ := selfSigned(t, server.Address)
	user, err := nkeys.CreateUser()
	check(t, err)
	public, _ := user.PublicKey()
	seed, _ := user.Seed()
	check(t, server.Start(fmt.Sprintf("tls: {cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true, timeout: 30}\nauthorization: {users: [{nkey: %[3]s}]}", cert, key, public)))
	good := Settings{URL: server.URL(), CA: cert, Cert: cert, Key: key, Credentials: writeFile(t, append(seed, '\n'))}
	connect(t, good, "web1")

	for want, spoil := range map[string]func(*Settings){
		"unknown authority":       func(s *Settings) { s.CA = stranger },
		"cannot connect":          func(s *Settings) { s.Cert, s.Key = "", "" },
		"go together":             func(s *Settings) { s.Key = "" },
		"must be a .creds file":   func(s *Settings) { s.Credentials = writeFile(t, []byte("opensesame")) },
		"Authorization Violation": func(s *Settings) { s.Credentials, s.URL = "", "tls://al:opensesame@"+server.Address },
	} {
		s := good
		spoil(&s)
		if _, err := Connect(t.Context(), s, "web1"); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "opensesame") {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	good.Credentials = ""
	if _, err := Connect(t.Context(), good, ""); err == nil || !strings.Contains(err.Error(), "check nats_credentials, which") {
		t.Errorf("an operator who is refused is told: %v", err)
	}
}

// signedClaims is a JWT as nsc makes them.
func signedClaims(t *testing.T, issuer, subject nkeys.KeyPair, claims string) (public, token string) {
	encode := base64.RawURLEncoding.EncodeToString
	from, _ := issuer.PublicKey()
	public, _ = subject.PublicKey()
	token = encode([]byte(`{"typ":"JWT","alg":"ed25519-nkey"}`)) + "." +
		encode(fmt.Appendf(nil, `{"iss":%q,"sub":%q,"nats":{"version":2,%s}}`, from, public, claims))
	signature, err := issuer.Sign([]byte(token))
	check(t, err)
	return public, token + "." + encode(signature)
}

func TestCredsFile(t *testing.T) {
	t.Parallel()
	key := func(pair nkeys.KeyPair, err error) nkeys.KeyPair {
		check(t, err)
		return pair
	}
	operator, account, user := key(nkeys.CreateOperator()), key(nkeys.CreateAccount()), key(nkeys.CreateUser())
	const limits = `"subs":-1,"data":-1,"payload":-1`
	_, operatorJWT := signedClaims(t, operator, operator, `"type":"operator"`)
	system, systemJWT := signedClaims(t, operator, key(nkeys.CreateAccount()), `"type":"account"`)
	fleet, fleetJWT := signedClaims(t, operator, account, `"type":"account","limits":{"conn":-1,"disk_storage":-1,`+limits+`}`)
	_, userJWT := signedClaims(t, account, user, `"type":"user",`+limits)
	server := newServer(t)
	check(t, server.Start(fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%[2]s: %q, %s: %q}",
		operatorJWT, system, systemJWT, fleet, fleetJWT)))
	seed, _ := user.Seed()
	s := Settings{URL: server.URL(), Credentials: writeFile(t, fmt.Appendf(nil,
		"-----BEGIN NATS USER JWT-----\n%s\n------END NATS USER JWT------\n\n-----BEGIN USER NKEY SEED-----\n%s\n------END USER NKEY SEED------\n", userJWT, seed))}
	client := connect(t, s, "")
	_, err := client.Init(t.Context(), Layout{})
	check(t, err)
	h := &host{name: "web1", dir: t.TempDir()}
	h.run(t, 10)
	check(t, h.deliver(t.Context(), s, Patience))
	if got := storedMessages(t, client); got != 1 {
		t.Errorf("%d reports are stored", got)
	}
}
