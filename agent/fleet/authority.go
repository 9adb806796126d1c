package fleet

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"agentd/agent/internal/private"
)

// Authority is the secret behind a fleet's JWT accounts. The keys of what NATS calls the operator, and of
// every account, are derived from it. So there is one file to guard, and no list of nodes to keep beside it.
type Authority struct{ secret [32]byte }

// NewAuthority returns the content of a new key file.
func NewAuthority() []byte {
	var a Authority
	_, _ = rand.Read(a.secret[:]) // it never fails
	return fmt.Appendf(nil, "# Whoever has this key controls the fleet's server.\n%s%s\n", private.FleetKeyPrefix, base64.RawURLEncoding.EncodeToString(a.secret[:]))
}

// ParseAuthority reads what NewAuthority returned.
func ParseAuthority(content []byte) (*Authority, error) {
	for word := range strings.FieldsSeq(string(content)) {
		text, found := strings.CutPrefix(word, private.FleetKeyPrefix)
		if secret, err := base64.RawURLEncoding.DecodeString(text); found && err == nil && len(secret) == len(Authority{}.secret) {
			return &Authority{[32]byte(secret)}, nil
		}
	}
	return nil, errors.New("it holds no key that `agent fleet setup` made")
}

// keyPair is an NKey with its public half at hand.
type keyPair struct {
	nkeys.KeyPair
	public string
}

// newKeyPair ignores errors that only a wrong kind or a seed of another length can cause.
func newKeyPair(kind nkeys.PrefixByte, seed [32]byte) keyPair {
	pair, _ := nkeys.FromRawSeed(kind, seed[:])
	public, _ := pair.PublicKey()
	return keyPair{pair, public}
}

func randomKeyPair(kind nkeys.PrefixByte) keyPair {
	var seed [32]byte
	_, _ = rand.Read(seed[:]) // it never fails
	return newKeyPair(kind, seed)
}

// derive must never change, nor may the purposes: servers know the accounts by these keys.
func (a *Authority) derive(kind nkeys.PrefixByte, purpose string) keyPair {
	mac := hmac.New(sha256.New, a.secret[:])
	mac.Write([]byte(purpose))
	return newKeyPair(kind, [32]byte(mac.Sum(nil)))
}

func (a *Authority) operator() keyPair      { return a.derive(nkeys.PrefixByteOperator, "operator") }
func (a *Authority) systemAccount() keyPair { return a.derive(nkeys.PrefixByteAccount, "system") }
func (a *Authority) dataAccount() keyPair   { return a.derive(nkeys.PrefixByteAccount, "data") }
func (a *Authority) nodeAccount(node string) keyPair {
	return a.derive(nkeys.PrefixByteAccount, "node "+node)
}

// DataAccount is the server's name for the account that holds the streams.
func (a *Authority) DataAccount() string { return a.dataAccount().public }

// ServerConfig is the part of a server's configuration that makes it trust this authority. It holds no
// secret. The server keeps the nodes' accounts in folder.
func (a *Authority) ServerConfig(folder string) (string, error) {
	if strings.ContainsAny(folder, "'\n") {
		return "", fmt.Errorf("a server's configuration cannot name the folder %q; choose one without quotes and line ends", folder)
	}
	operator := jwt.NewOperatorClaims(a.operator().public)
	operator.Name, operator.SystemAccount = "agentd", a.systemAccount().public
	system := jwt.NewAccountClaims(operator.SystemAccount)
	system.Name = "SYS"
	data := jwt.NewAccountClaims(a.DataAccount())
	data.Name = "AGENTD"
	data.Limits.JetStreamLimits = jwt.JetStreamLimits{MemoryStorage: jwt.NoLimit, DiskStorage: jwt.NoLimit, Streams: jwt.NoLimit, Consumer: jwt.NoLimit}
	// Any account may import these, but only the authority can write an account's imports.
	data.Exports.Add(
		&jwt.Export{Type: jwt.Service, Subject: nodePrefix + ">"},
		&jwt.Export{Type: jwt.Service, Subject: "$JS.API.>"},
		&jwt.Export{Type: jwt.Stream, Subject: "agentd.trigger.>"},
	)
	var tokens [3]string
	for i, claims := range []jwt.Claims{operator, system, data} {
		var err error
		if tokens[i], err = claims.Encode(a.operator()); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf(`# Made by "agent fleet setup". It holds no secret, and stays the same as nodes come and go.
operator: %[1]q
system_account: %[4]q
resolver: {type: full, dir: '%[6]s'}
resolver_preload: {
  # SYS
  %[4]s: %[2]q
  # AGENTD
  %[5]s: %[3]q
}
`, tokens[0], tokens[1], tokens[2], system.Subject, data.Subject, folder), nil
}

// login is a new user of an account.
type login struct {
	token string
	seed  []byte
}

func newLogin(name string, account, signer keyPair) (l login, err error) {
	user := randomKeyPair(nkeys.PrefixByteUser)
	claims := jwt.NewUserClaims(user.public)
	claims.Name = name
	if signer.public != account.public {
		claims.IssuerAccount = account.public
	}
	if l.token, err = claims.Encode(signer); err == nil {
		l.seed, err = user.Seed()
	}
	return l, err
}

func newCredentials(name string, account, signer keyPair) ([]byte, error) {
	l, err := newLogin(name, account, signer)
	if err != nil {
		return nil, err
	}
	return jwt.FormatUserConfig(l.token, l.seed)
}

// OperatorCredentials returns a .creds file for all that people do with the fleet, except to enroll and retire.
func (a *Authority) OperatorCredentials() ([]byte, error) {
	return newCredentials("operator", a.dataAccount(), a.dataAccount())
}

// Connect connects as an operator, whatever credentials the settings name.
func (a *Authority) Connect(ctx context.Context, s Settings) (*Client, error) {
	return connectTo(ctx, s, a.dataAccount())
}

// connectTo logs in as a user that exists only in memory.
func connectTo(ctx context.Context, s Settings, account keyPair) (*Client, error) {
	l, err := newLogin("operator", account, account)
	if err != nil {
		return nil, err
	}
	s.Credentials = ""
	client, err := Connect(ctx, s, "", nats.UserJWTAndSeed(l.token, string(l.seed)))
	if errors.Is(err, nats.ErrAuthorization) {
		return nil, errUntrusted(s)
	}
	return client, err
}

func errUntrusted(s Settings) error {
	return fmt.Errorf("the fleet server %s does not trust these keys; include in its configuration the accounts.conf that `agent fleet setup` wrote beside them, and restart it", s.Address())
}
