package enroll

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nats-io/jwt/v2"
	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"agentd/agent/bundle"
	"agentd/agent/fleet"
	"agentd/cmd/internal/settings"
	"agentd/compiler/secrets"
)

// The files beside a node's agentd.yaml.
const (
	settingsName    = "agentd.yaml"
	credentialsName = "nats.creds"
	caName          = "nats-ca.pem"
	signersName     = "signers"
	identityName    = "identity.txt"
)

// Step is one thing that is done where a node's files go.
type Step string

const (
	inspect      Step = "inspect"
	makeIdentity Step = "identity"
	install      Step = "install"
	tryServer    Step = "try"
)

// Request is a Step, with what the node is to have.
type Request struct {
	Step Step
	// Folder holds agentd.yaml. Empty means the host's own.
	Folder string
	// ToCopy says that the folder is not on the host yet, so it holds the identity too.
	ToCopy   bool
	Settings []Setting
	CA       []byte
	Signers  []bundle.PublicKey
	// KeepSigners is as in Options.
	KeepSigners bool
	// Credentials is empty if the node keeps its own.
	Credentials []byte
}

// Reply says what a node has, and how that differs from the Request.
type Reply struct {
	Folder string
	// Recipient is the public key of its identity, if it has one.
	Recipient string
	// HasCredentials says that their file exists. Token is the JWT in it, without the seed.
	HasCredentials bool
	Token          string
	// Added and Replaced name the files and settings that are missing, and those that differ.
	Added, Replaced []string
	Daemon          Daemon
}

// Visit carries out a request on this machine.
func Visit(ctx context.Context, r Request) (Reply, error) {
	folder, err := filepath.Abs(cmp.Or(r.Folder, os.Getenv("AGENTD_REPO"), "/etc/agentd"))
	if err != nil {
		return Reply{}, err
	}
	reply, identity := Reply{Folder: folder}, filepath.Join(folder, identityName)
	var own *settings.All
	if !r.ToCopy {
		if own, err = hostSettings(folder); err != nil {
			return reply, err
		}
		identity = own.Identity
	}
	switch r.Step {
	case inspect:
		if !r.ToCopy {
			reply.Daemon = askDaemon(own.StateDir)
		}
	case tryServer:
		client, err := fleet.Connect(ctx, own.Fleet, own.NodeName)
		if err == nil {
			client.Close()
		}
		return reply, err
	case makeIdentity:
		reply.Recipient, err = secrets.Open(folder, identity).Keygen()
		return reply, err
	}
	if exists(identity) {
		if reply.Recipient, err = secrets.Open(folder, identity).PublicKey(); err != nil {
			return reply, err
		}
	}
	files, err := r.compare(&reply)
	for _, f := range files {
		if err == nil && r.Step == install {
			err = replace(filepath.Join(folder, f.name), f.content, f.mode)
		}
	}
	return reply, err
}

// hostSettings are those that the host's agent would run with.
func hostSettings(folder string) (*settings.All, error) {
	err := os.MkdirAll(folder, 0o755)
	if err == nil {
		// Found any later, this would leave a key of the wrong user among the recipients.
		if denied := unix.Access(folder, unix.W_OK); denied != nil {
			err = fmt.Errorf("cannot write to %s: %w", folder, denied)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w; give --sudo, or name another folder with --remote-repo", err)
	}
	cmd := new(cobra.Command)
	cmd.Flags().String("repo", "", "")
	if err := cmd.Flags().Set("repo", folder); err != nil {
		return nil, err
	}
	return settings.Load(cmd, nil)
}

type file struct {
	name    string
	content []byte
	mode    fs.FileMode
}

// compare returns the files to write. The settings come last, so that they never name a file that is missing.
func (r Request) compare(reply *Reply) (files []file, err error) {
	path := func(name string) string { return filepath.Join(reply.Folder, name) }
	if old, err := os.ReadFile(path(credentialsName)); err == nil {
		reply.HasCredentials = true
		// Of any other file, the library would return the whole, which may be a password.
		if token, _ := jwt.ParseDecoratedJWT(old); strings.HasPrefix(token, "eyJ") && !strings.Contains(token, "\n") {
			reply.Token = token
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(r.Credentials) > 0 {
		files = append(files, file{credentialsName, r.Credentials, 0o600})
	}
	want := func(name string, content []byte) {
		if files = append(files, file{name, content, 0o644}); exists(path(name)) {
			reply.Replaced = append(reply.Replaced, name)
		} else {
			reply.Added = append(reply.Added, name)
		}
	}
	if old, _ := os.ReadFile(path(caName)); len(r.CA) > 0 && !bytes.Equal(old, r.CA) {
		want(caName, r.CA)
	}
	// A host may trust more keys than these, as while they are being changed.
	trusted, _ := bundle.ReadSigners(path(signersName))
	lacksOne := slices.ContainsFunc(r.Signers, func(key bundle.PublicKey) bool { return !slices.Contains(trusted, key) })
	if lacksOne && (!r.KeepSigners || !exists(path(signersName))) {
		var text []byte
		for _, key := range r.Signers {
			text = append(text, key+"\n"...)
		}
		want(signersName, text)
	}
	merged, added, replaced, err := mergeSettings(path(settingsName), r.Settings)
	if len(added)+len(replaced) > 0 {
		mode := fs.FileMode(0o644)
		if info, err := os.Stat(path(settingsName)); err == nil {
			mode = info.Mode().Perm()
		}
		files = append(files, file{settingsName, merged, mode})
	}
	reply.Added, reply.Replaced = append(reply.Added, added...), append(reply.Replaced, replaced...)
	return files, err
}
