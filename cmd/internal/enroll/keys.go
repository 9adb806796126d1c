// Package enroll gives a host all that it needs to join a fleet, and takes it away again. docs/enrolling.md is its manual.
package enroll

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"agentd/agent/fleet"
)

// DefaultAccountsDir is where a server keeps the accounts unless Setup is told otherwise.
const DefaultAccountsDir = "/var/lib/nats/accounts"

const keyName = "fleet.key"

// Keys are the files that Setup leaves.
type Keys struct {
	Key          string `json:"key"`
	Credentials  string `json:"credentials"`
	ServerConfig string `json:"server_config"`
	// Account is the server's name for the account that holds the streams.
	Account string `json:"account"`
}

// Setup makes those of the operator's files that folder lacks. An accountsDir makes the server's configuration anew.
func Setup(folder, repo, accountsDir string) (Keys, error) {
	keys := Keys{Key: filepath.Join(folder, keyName), Credentials: filepath.Join(folder, "operator.creds"), ServerConfig: filepath.Join(folder, "accounts.conf")}
	if err := checkOutside(repo, folder, "--keys"); err != nil {
		return keys, err
	}
	if accountsDir != "" && !filepath.IsAbs(accountsDir) {
		return keys, fmt.Errorf("--accounts-dir: %q is to be a folder on the server; give its whole path", accountsDir)
	}
	if !exists(keys.Key) && (exists(keys.Credentials) || exists(keys.ServerConfig)) {
		return keys, fmt.Errorf("%s is missing beside the files that were made with it; restore it, or name an empty folder with --keys to start a new fleet", keys.Key)
	}
	if err := create(keys.Key, fleet.NewAuthority()); err != nil {
		return keys, err
	}
	authority, err := ReadAuthority(folder)
	if err != nil {
		return keys, err
	}
	keys.Account = authority.DataAccount()
	credentials, err := authority.OperatorCredentials()
	if err == nil {
		err = create(keys.Credentials, credentials)
	}
	// A running server refuses to reload an operator's JWT that was signed at another time.
	if err != nil || accountsDir == "" && exists(keys.ServerConfig) {
		return keys, err
	} else if accountsDir == "" {
		accountsDir = DefaultAccountsDir
	}
	config, err := authority.ServerConfig(accountsDir)
	if err != nil {
		return keys, err
	}
	return keys, replace(keys.ServerConfig, []byte(config), 0o644)
}

// ReadAuthority reads the key that Setup left in folder.
func ReadAuthority(folder string) (*fleet.Authority, error) {
	name := filepath.Join(folder, keyName)
	content, err := os.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("cannot read the fleet's key: %w; name its folder with --keys or, for a new fleet, run `agent fleet setup`", err)
	}
	authority, err := fleet.ParseAuthority(content)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w; restore it", name, err)
	}
	return authority, nil
}

// checkOutside refuses a folder for keys that is in the repo, also by way of a link.
func checkOutside(repo, folder, flag string) error {
	top, _ := os.Stat(repo) // a repo that is not there holds nothing
	at, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	for !exists(at) {
		at = filepath.Dir(at)
	}
	if at, err = filepath.EvalSymlinks(at); err != nil {
		return err
	}
	for ; at != filepath.Dir(at); at = filepath.Dir(at) {
		if info, err := os.Stat(at); err == nil && os.SameFile(info, top) {
			return fmt.Errorf("%s is in the repo, where its keys could be committed; name a folder outside it with %s", folder, flag)
		}
	}
	return nil
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

// create writes a private file unless there is one.
func create(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return nil
}

// replace writes a file atomically, and through a link.
func replace(name string, content []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	pending, err := renameio.NewPendingFile(name, renameio.WithTempDir(filepath.Dir(name)), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }() // it does nothing after success
	if _, err := pending.Write(content); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}
