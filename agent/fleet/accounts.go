package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

// Accounts reads and writes nodes' accounts, through the server's system account.
type Accounts struct {
	authority *Authority
	client    *Client
	settings  Settings
}

// Accounts connects to the server. The caller must Close the result.
func (a *Authority) Accounts(ctx context.Context, s Settings) (*Accounts, error) {
	client, err := connectTo(ctx, s, a.systemAccount())
	if err != nil {
		return nil, err
	}
	return &Accounts{a, client, s}, nil
}

// Close ends the connection.
func (s *Accounts) Close() { s.client.Close() }

// Account is a node's account. Changes to it take effect with Accounts.Save.
//
// Its one user is signed by a key that is used once and thrown away. The server admits the user only while
// the account lists that key. Unlike a revocation, which goes by time, that depends on nobody's clock.
type Account struct {
	// Recipient is the node's public key for secrets. It stays when the node is retired.
	Recipient string
	node      string
	key       keyPair
	signer    string
	saved     time.Time
}

// Known reports whether the server has the account, perhaps as a retired one.
func (a *Account) Known() bool { return !a.saved.IsZero() }

// Active reports whether any credentials open the account.
func (a *Account) Active() bool { return a.signer != "" }

// Recognizes says whether a user's JWT was made for this account, and whether it still opens it.
func (a *Account) Recognizes(token string) (own, valid bool) {
	user, err := jwt.DecodeUserClaims(token)
	own = err == nil && user.IssuerAccount == a.key.public
	return own, own && user.Issuer == a.signer
}

// Issue returns a new .creds file, which takes the place of any other.
func (a *Account) Issue() ([]byte, error) {
	signer := randomKeyPair(nkeys.PrefixByteAccount)
	a.signer = signer.public
	return newCredentials(a.node, a.key, signer)
}

// Retire leaves the account without a user. Deleting it would not last in a cluster, where a server that
// was down hands its copy back to the others.
func (a *Account) Retire() { a.signer = "" }

// Find returns a node's account as the server has it, or a new one.
func (s *Accounts) Find(ctx context.Context, node string) (*Account, error) {
	account := &Account{node: node, key: s.authority.nodeAccount(node)}
	// A server of 2.9 does not answer a lookup of an account that it lacks.
	var all []string
	if err := s.call(ctx, "$SYS.REQ.CLAIMS.LIST", "", &all); err != nil || !slices.Contains(all, account.key.public) {
		return account, err
	}
	token, err := s.request(ctx, "$SYS.REQ.ACCOUNT."+account.key.public+".CLAIMS.LOOKUP", "")
	if err != nil {
		return nil, err
	}
	claims, err := jwt.DecodeAccountClaims(string(token))
	if err != nil || claims.Subject != account.key.public || claims.Issuer != s.authority.operator().public {
		return nil, fmt.Errorf("the fleet server lists an account for %s, but gave none that these keys signed; if a server of the cluster has just started, try again in a minute", node)
	}
	account.Recipient, account.saved = claims.Description, time.Unix(claims.IssuedAt, 0)
	for signer := range claims.SigningKeys {
		account.signer = signer
	}
	return account, nil
}

// Save gives an account to the server, which closes the connections that it no longer admits.
func (s *Accounts) Save(ctx context.Context, a *Account) error {
	// Servers of a cluster settle on the copy with the later time, in whole seconds.
	if wait := time.Until(a.saved.Add(time.Second)); wait > 0 && s.client.conn.ConnectedClusterName() != "" {
		if wait > Patience {
			return fmt.Errorf("the account of %s was last changed at %s, which is in the future here, so the cluster could undo this change; set the clock right", a.node, a.saved.Format(time.RFC3339))
		}
		time.Sleep(wait)
	}
	claims := jwt.NewAccountClaims(a.key.public)
	claims.Name, claims.Description = a.node, a.Recipient
	if a.Active() {
		claims.SigningKeys.Add(a.signer)
		may, from := accessOf(a.node), s.authority.DataAccount()
		for _, subject := range may.services {
			claims.Imports.Add(&jwt.Import{Type: jwt.Service, Account: from, Subject: jwt.Subject(subject)})
		}
		claims.Imports.Add(&jwt.Import{Type: jwt.Stream, Account: from, Subject: jwt.Subject(may.stream)})
		claims.DefaultPermissions.Pub.Allow, claims.DefaultPermissions.Sub.Allow = may.publish, may.subscribe
	}
	token, err := claims.Encode(s.authority.operator())
	if err == nil {
		err = s.call(ctx, "$SYS.REQ.CLAIMS.UPDATE", token, new(struct{}))
	}
	if err == nil {
		a.saved = time.Unix(claims.IssuedAt, 0)
	}
	return err
}

func (s *Accounts) request(ctx context.Context, subject, body string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	reply, err := s.client.conn.RequestWithContext(ctx, subject, []byte(body))
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, errUntrusted(s.settings) // a server without accounts lets anyone in
	} else if err != nil {
		return nil, s.client.Explain(err)
	}
	return reply.Data, nil
}

// call decodes the data of the server's answer into result.
func (s *Accounts) call(ctx context.Context, subject, body string, result any) error {
	reply, err := s.request(ctx, subject, body)
	if err != nil {
		return err
	}
	var answer struct {
		Data  json.RawMessage
		Error *struct{ Description string }
	}
	if err = json.Unmarshal(reply, &answer); answer.Error != nil {
		return fmt.Errorf("the fleet server refuses: %s", answer.Error.Description)
	} else if err == nil {
		err = json.Unmarshal(answer.Data, result)
	}
	if err != nil {
		return fmt.Errorf("cannot read the fleet server's answer to %s: %w", subject, err)
	}
	return nil
}
