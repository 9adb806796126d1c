package enroll

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/nats-io/nats.go/jetstream"

	"agentd/agent/bundle"
	"agentd/agent/fleet"
	"agentd/compiler/secrets"
)

// Operator is what enrolling and retiring work with.
type Operator struct {
	Authority *fleet.Authority
	Accounts  *fleet.Accounts
	Fleet     fleet.Settings
	Repo      string
	Secrets   *secrets.Store
}

// Options say what a node gets.
type Options struct {
	Node string
	// URL is the fleet's server as the node reaches it.
	URL string
	// Channel is where it pulls bundles from. Without one it only reports.
	Channel bundle.Channel
	Signers []bundle.PublicKey
	// KeepSigners leaves any file of signers that the host has, which may be for git or another operator's key.
	KeepSigners bool
	// Secrets are the folders of those that it may open.
	Secrets []string
	// Force allows replacing what the host has, and another machine's credentials.
	Force bool
	// Host carries out a request on the host. If it is nil, Folder is on this machine, to be copied there.
	Host   func(context.Context, Request) (Reply, error)
	Folder string
}

// Result is what was done.
type Result struct {
	Node      string `json:"node"`
	Folder    string `json:"folder,omitempty"`
	Recipient string `json:"recipient"`
	// Added and Replaced name the node's files and settings.
	Added    []string `json:"added,omitempty"`
	Replaced []string `json:"replaced,omitempty"`
	// Lists are the files of recipients that changed, Rekeyed the secrets that were encrypted again,
	// and Rotate those that a key which was taken out could open.
	Lists   []string `json:"recipient_lists,omitempty"`
	Rekeyed []string `json:"rekeyed,omitempty"`
	Rotate  []string `json:"rotate,omitempty"`
	// Unlisted says that the repo has no list of recipients for the key to join.
	Unlisted bool `json:"unlisted,omitempty"`
	// OtherKeys are the files of recipients that keep some other key under the node's name.
	OtherKeys []string `json:"other_keys_in,omitempty"`
	Sequel    Sequel   `json:"-"`
}

// CheckName refuses what is more likely a slip than a node's name, and what could not name a file in nodes/.
func CheckName(node string) error {
	odd := func(r rune) bool {
		return !unicode.IsGraphic(r) || unicode.IsSpace(r) || strings.ContainsRune("/*?[", r)
	}
	if node == "" || len(node) > 253 || node[0] == '.' || !utf8.ValidString(node) || strings.ContainsFunc(node, odd) {
		return fmt.Errorf("%.60q cannot name a node; give one whole name of up to 253 bytes, without spaces, slashes, wildcards or a leading dot", node)
	}
	return nil
}

func (op Operator) request(o Options) (r Request, err error) {
	r = Request{Folder: o.Folder, ToCopy: o.Host == nil, Signers: o.Signers, KeepSigners: o.KeepSigners}
	r.Settings = []Setting{{"node_name", o.Node}, {"nats_url", o.URL}, {"nats_credentials", credentialsName}}
	if op.Fleet.CA != "" {
		r.Settings = append(r.Settings, Setting{"nats_ca", caName})
		if r.CA, err = os.ReadFile(op.Fleet.CA); err != nil {
			return r, err
		} else if strings.Contains(string(r.CA), "PRIVATE KEY") {
			return r, fmt.Errorf("%s holds a private key, which the node would get too; give nats_ca a file of certificates alone", op.Fleet.CA)
		}
	}
	if o.Channel != "" {
		r.Settings = append(r.Settings, Setting{"source", "bundle+nats"}, Setting{"source_ref", string(o.Channel)}, Setting{"source_signers", signersName})
	}
	if r.ToCopy {
		r.Settings = append(r.Settings, Setting{"identity", identityName})
		err = checkOutside(op.Repo, o.Folder, "--out")
	}
	return r, err
}

// Enroll brings the repo, the host and the server to agree on a node. The result is nil if it stopped
// before it changed more than to give the host an identity.
func (op Operator) Enroll(ctx context.Context, o Options) (*Result, error) {
	request, err := op.request(o)
	if err != nil {
		return nil, err
	}
	do := func(step Step) (Reply, error) {
		if request.Step = step; o.Host != nil {
			return o.Host(ctx, request)
		}
		return Visit(ctx, request)
	}
	account, err := op.Accounts.Find(ctx, o.Node)
	if err != nil {
		return nil, err
	}
	has, err := do(inspect)
	if err != nil {
		return nil, err
	}
	result := &Result{Node: o.Node, Folder: has.Folder, Recipient: has.Recipient, Added: has.Added, Replaced: has.Replaced}
	result.Sequel = has.Daemon.sequel(slices.Concat(has.Added, has.Replaced), o.Channel != "")
	own, valid := account.Recognizes(has.Token)
	if err := op.mayProceed(o, has, own, account.Active() && !valid); err != nil {
		return nil, err
	}
	if has.Recipient == "" {
		made, err := do(makeIdentity)
		if err != nil {
			return nil, err
		}
		result.Recipient, result.Added = made.Recipient, append(result.Added, "a key for secrets")
	}
	// This starts the list in a repo that has no secret yet. Where it cannot, the plan fails or the result is Unlisted.
	_, _ = op.Secrets.Prepare("any")
	edit, err := op.Secrets.PlanNodeKey(secrets.NodeKey{Node: o.Node, Key: result.Recipient, Old: account.Recipient, Folders: o.Secrets})
	if err != nil {
		return nil, err
	} else if edit.Unopened != nil {
		return nil, fmt.Errorf("cannot encrypt the secrets to %s, so it is not enrolled: %w", o.Node, edit.Unopened)
	}
	if !valid {
		if request.Credentials, err = account.Issue(); err != nil {
			return nil, err
		} else if has.HasCredentials {
			result.Replaced = append(result.Replaced, credentialsName)
		} else {
			result.Added = append(result.Added, credentialsName)
		}
	}

	// The server comes last: until then it admits the old credentials, and remembers the old key.
	result.Lists, result.Rekeyed, result.Rotate, account.Recipient = edit.Lists, edit.Rekeyed, edit.Exposed, result.Recipient
	result.Unlisted, result.OtherKeys = !edit.Listed, edit.OtherKeys
	if err = edit.Write(); err == nil {
		_, err = do(install)
	}
	if err == nil {
		err = op.Accounts.Save(ctx, account)
	}
	if err != nil {
		return &Result{Node: o.Node, Lists: edit.Lists, Rekeyed: edit.Rekeyed, Rotate: edit.Exposed}, fmt.Errorf("%s is not wholly enrolled: %w; mend that, and enroll it again", o.Node, err)
	}
	if o.Host != nil {
		if _, err := do(tryServer); err != nil {
			return result, fmt.Errorf("%s is enrolled, but on the host: %w. If it knows the server by another address, enroll it again with --node-url and --force", o.Node, err)
		}
	}
	return result, nil
}

// mayProceed refuses to take anything away without Force. Dead credentials of the node's own are no loss.
func (op Operator) mayProceed(o Options, has Reply, ownCredentials, enrolledElsewhere bool) error {
	if has.Recipient != "" && op.Secrets.IsAmong([]string{has.Recipient}) {
		return errors.New("the host's identity is your own, so retiring it would shut you out of the secrets; give it another with `identity` in its agentd.yaml")
	}
	if has.HasCredentials && !ownCredentials {
		has.Replaced = append(has.Replaced, credentialsName)
	}
	var losses []string
	if enrolledElsewhere {
		losses = append(losses, fmt.Sprintf("%s is enrolled already, with credentials that are not in %s; new ones would cut off the machine that has them", o.Node, has.Folder))
	}
	if len(has.Replaced) > 0 {
		losses = append(losses, fmt.Sprintf("%s has other values for: %s", has.Folder, strings.Join(has.Replaced, ", ")))
	}
	if o.Force || losses == nil {
		return nil
	}
	return fmt.Errorf("%s\nnothing was changed; give --force to replace them", strings.Join(losses, "\n"))
}

// Retire cuts a node off, and then does all that it can of the rest. The result is nil if the node is not cut off.
func (op Operator) Retire(ctx context.Context, node string) (*Result, error) {
	account, err := op.Accounts.Find(ctx, node)
	if err != nil {
		return nil, err
	} else if !account.Known() {
		return nil, fmt.Errorf("no node called %q was ever enrolled; `agent fleet status` lists the nodes, and `agent fleet forget` takes any off that list", node)
	}
	account.Retire()
	if err := op.Accounts.Save(ctx, account); err != nil {
		return nil, err
	}
	result := &Result{Node: node, Recipient: account.Recipient}
	if err := errors.Join(op.forget(ctx, node), op.dismiss(result)); err != nil {
		return result, fmt.Errorf("%s is cut off, but %w", node, err)
	}
	return result, nil
}

func (op Operator) forget(ctx context.Context, node string) error {
	client, err := op.Authority.Connect(ctx, op.Fleet)
	if err == nil {
		defer client.Close()
		err = client.Forget(ctx, node)
	}
	if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return fmt.Errorf("it may still be on the list of nodes: %w", err)
	}
	return nil
}

func (op Operator) dismiss(result *Result) error {
	edit, err := op.Secrets.PlanNodeKey(secrets.NodeKey{Node: result.Node, Old: result.Recipient})
	if err == nil {
		result.Rotate, result.OtherKeys, err = edit.Exposed, edit.OtherKeys, edit.Write()
	}
	if err != nil {
		return fmt.Errorf("it may still be a recipient: %w; mend that, and retire it again", err)
	}
	if result.Lists, result.Rekeyed = edit.Lists, edit.Rekeyed; edit.Unopened != nil {
		return fmt.Errorf("some secrets are still encrypted to it, until they are rotated or rekeyed: %w", edit.Unopened)
	}
	return nil
}
