package remote

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentd/compiler/secrets"
	"agentd/compiler/trust"
)

// grants says whether a pattern matches the secret or a folder above it.
func grants(patterns []string, name string) bool {
	for ; fs.ValidPath(name) && name != "."; name = path.Dir(name) {
		for _, pattern := range patterns {
			if matched, _ := path.Match(strings.TrimSuffix(pattern, "/"), name); matched {
				return true
			}
		}
	}
	return false
}

// secret decrypts what a host asks for. The host is not trusted to ask only for its own.
func (d *Dialer) secret(h Host, name string) ([]byte, error) {
	if !grants(slices.Concat(h.Secrets, d.options.Secrets), name) {
		return nil, fmt.Errorf("%s is not allowed the secret %q; list it under the host's secrets in the stage, or give --secret", h.Label(), name)
	}
	s := d.options.Settings
	if err := trust.New().Check(filepath.Join(s.Repo, secrets.File(name))); errors.As(err, new(*trust.Error)) {
		return nil, err
	}
	return secrets.Open(s.Repo, s.Identity).Get(name)
}
