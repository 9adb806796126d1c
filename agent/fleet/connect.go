package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Patience is how long the daemon and the operator's commands wait for one answer. A run waits only for Settings.Timeout.
const Patience = 10 * time.Second

// Settings say how to reach the server. Without a URL there is no fleet.
type Settings struct {
	// URL may list several servers, with commas between.
	URL string
	// Credentials names a .creds file, an NKey seed, or a file that holds USER:PASSWORD.
	Credentials   string
	CA, Cert, Key string
	// Timeout is how long a run waits for a server that does not answer.
	Timeout time.Duration
}

// Client is one connection. Its methods are for any goroutine.
type Client struct {
	JetStream jetstream.JetStream
	conn      *nats.Conn
	node      string
	// refusal is the server's last complaint about permissions, which otherwise looks like silence.
	refusal atomic.Pointer[error]
}

// Connect connects as a node, or as an operator if node is empty. It gives up when ctx ends.
func Connect(ctx context.Context, s Settings, node string, more ...nats.Option) (*Client, error) {
	if s.URL == "" {
		return nil, errors.New("there is no fleet server; name it with --nats-url, AGENTD_NATS_URL or nats_url in agentd.yaml")
	}
	c := &Client{node: node}
	options, err := c.options(ctx, s)
	if err != nil {
		return nil, err
	}
	// The library's own timeout does not cover looking up names.
	dialed := make(chan error)
	go func() {
		conn, err := nats.Connect(s.URL, append(options, more...)...)
		c.conn = conn
		select {
		case dialed <- err:
		case <-ctx.Done():
			conn.Close()
		}
	}()
	select {
	case err = <-dialed:
	case <-ctx.Done():
		err = errors.New("it does not answer")
	}
	if err != nil {
		advice := "check that it is up, and the nats_ settings"
		if refused := errors.Is(err, nats.ErrAuthorization); refused && node != "" {
			advice = "check nats_credentials, and enroll the node again if it was retired"
		} else if refused {
			advice = "check nats_credentials, which after `agent fleet setup` must name operator.creds"
		}
		return nil, fmt.Errorf("cannot connect to the fleet server %s: %w; %s", s.Address(), err, advice)
	}
	if c.JetStream, err = jetstream.New(c.conn, jetstream.WithDefaultTimeout(Patience)); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close ends the connection.
func (c *Client) Close() { c.conn.Close() }

// Address is the URL without passwords and tokens.
func (s Settings) Address() string {
	servers := strings.Split(s.URL, ",")
	for i, server := range servers {
		if at := strings.LastIndex(server, "@"); at >= 0 {
			scheme, _, _ := strings.Cut(server, "://")
			servers[i] = scheme + "://" + server[at+1:]
		}
	}
	return strings.Join(servers, ",")
}

func (c *Client) options(ctx context.Context, s Settings) ([]nats.Option, error) {
	wait := Patience
	if deadline, set := ctx.Deadline(); set {
		wait = min(wait, max(time.Until(deadline), time.Millisecond))
	}
	if strings.Contains(s.URL, ",") {
		wait /= 2 // one silent server must leave time for another
	}
	options := []nats.Option{
		nats.Name(strings.TrimSpace("agentd " + c.node)), nats.Timeout(wait), nats.FlusherTimeout(wait),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrPermissionViolation) {
				c.refusal.Store(&err)
			}
		}),
	}
	if c.node != "" {
		options = append(options, nats.CustomInboxPrefix(inboxPrefix(c.node)))
	}
	if s.CA != "" {
		options = append(options, nats.RootCAs(s.CA))
	}
	if (s.Cert == "") != (s.Key == "") {
		return nil, errors.New("nats_cert and nats_key go together; give both or neither")
	} else if s.Cert != "" {
		options = append(options, nats.ClientCert(s.Cert, s.Key))
	}
	if s.Credentials == "" {
		return options, nil
	}
	login, err := readCredentials(s.Credentials)
	if err != nil {
		return nil, fmt.Errorf("cannot use nats_credentials: %w", err)
	}
	return append(options, login), nil
}

func readCredentials(path string) (nats.Option, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(string(content))
	user, password, isPair := strings.Cut(text, ":")
	switch {
	case strings.Contains(text, "BEGIN NATS USER JWT"):
		return nats.UserCredentials(path), nil
	case isPair && !strings.Contains(text, "\n"):
		return nats.UserInfo(user, password), nil
	case strings.HasPrefix(text, "SU") || strings.Contains(text, "NKEY SEED"):
		return nats.NkeyOptionFromSeed(path)
	}
	return nil, fmt.Errorf("%s must be a .creds file, a user's NKey seed, or one line of USER:PASSWORD", path)
}

// Explain says what to do about an error from the server. Nil stays nil.
func (c *Client) Explain(err error) error {
	if err == nil {
		return nil
	}
	switch refusal := c.refusal.Swap(nil); {
	case refusal != nil:
		return fmt.Errorf("the fleet server refuses these credentials (%w); a node needs what `agent fleet permissions NODE` prints, and an operator needs more", *refusal)
	case errors.Is(err, jetstream.ErrStreamNotFound), errors.Is(err, jetstream.ErrBucketNotFound):
		return fmt.Errorf("the fleet server is not set up (%w); run `agent fleet init`", err)
	case errors.Is(err, jetstream.ErrNoStreamResponse) && !c.reachesNothing():
		return fmt.Errorf("the fleet server is not set up, or has no leader (%w); run `agent fleet init` if nobody has", err)
	case errors.Is(err, nats.ErrNoResponders), errors.Is(err, jetstream.ErrNoStreamResponse), errors.Is(err, jetstream.ErrJetStreamNotEnabled):
		return c.explainNoJetStream(err)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, nats.ErrTimeout):
		return fmt.Errorf("the fleet server did not answer in time: %w", err)
	}
	return err
}

// reachesNothing tells a node whose account leads nowhere from one whose server only lacks the streams.
func (c *Client) reachesNothing() bool {
	if c.node == "" {
		return false
	}
	_, err := c.conn.Request(ReadReleases, nil, 200*time.Millisecond)
	return errors.Is(err, nats.ErrNoResponders)
}

// explainNoJetStream goes by what the server said of itself when it took the connection.
//
// A reload subscribes to the service imports of only those accounts that the server had before it: see
// configureAccounts and reloadAuthorization in its source. Nothing in a new account can make up for that.
func (c *Client) explainNoJetStream(err error) error {
	switch enabled, _ := c.conn.ConnectedServerJetStream(); {
	case !enabled:
		return fmt.Errorf("the fleet server has no JetStream (%w); start it with --jetstream", err)
	case c.node == "":
		return fmt.Errorf("the fleet server has JetStream, but not for this account (%w); log in as an operator of the account AGENTD, and check that it has `jetstream: enabled`", err)
	}
	return fmt.Errorf("the fleet server has JetStream, but this node's account does not reach it (%w); if the server's last reload added the account, "+
		"reload it once more; otherwise check that the account has what `agent fleet permissions %s` prints", err, c.node)
}
