package source

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"agentd/converger/resource"
)

// verify demands a signature by one of the signers, if there are any. Git picks a verifier by the
// kind of signature, so those of other kinds are turned off: they would consult the user's own keys.
func (g *Git) verify(commit string) error {
	if g.Signers == "" {
		return nil
	}
	keys, err := os.ReadFile(g.Signers)
	if err != nil {
		return fmt.Errorf("cannot read source_signers: %w", err)
	}
	ssh, gpg, trust, env := "ssh-keygen", "false", "fully", map[string]string{}
	if bytes.Contains(keys, []byte("-----BEGIN PGP PUBLIC KEY BLOCK-----")) {
		home, err := os.MkdirTemp(filepath.Join(g.Folder, ".git"), "keyring-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(home)
		// To be in this keyring is to be trusted.
		ssh, gpg, trust, env["GNUPGHOME"] = "false", "gpg", "undefined", home
		env["PATH"] = resource.LocalSystem().ToolPath()
		if _, err := g.output(g.Run(g.command(env, "gpg", "--batch", "--quiet", "--no-autostart", "--import", g.Signers))); err != nil {
			return fmt.Errorf("cannot read the keys in %s: %w", g.Signers, err)
		}
	}
	_, err = g.git(env, "-c", "gpg.ssh.program="+ssh, "-c", "gpg.openpgp.program="+gpg, "-c", "gpg.x509.program=false",
		"-c", "gpg.ssh.allowedSignersFile="+g.Signers, "-c", "gpg.minTrustLevel="+trust, "verify-commit", commit)
	if err != nil {
		return fmt.Errorf("commit %.12s is not signed by a key in %s (%w); sign it, or list its key there", commit, g.Signers, err)
	}
	return nil
}
