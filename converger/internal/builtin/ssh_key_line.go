package builtin

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"agentd/converger/diag"
)

// sshKey is a line of authorized_keys.
type sshKey struct {
	line, fingerprint, options string
}

func (*sshKey) Kind() string { return "string" }

func (k *sshKey) Set(v any) error {
	var text nonEmpty
	if err := text.Set(v); err != nil {
		return err
	}
	// Windows editors begin a file with a byte order mark.
	line := strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	*k = parseSSHKey(line)
	if seen, invisible := diag.Visible(line); invisible != nil && k.fingerprint == "" && parseSSHKey(seen).fingerprint != "" {
		return fmt.Errorf("is not a key that sshd can read: %w", invisible)
	}
	if k.fingerprint == "" || strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
		// It may be a private key, so it is not quoted.
		return errors.New(`must be one whole public key on one line, as in a .pub file: "ssh-ed25519 AAAA… comment"; give several as a list`)
	}
	if k.options != "" && !sshOptionList().MatchString(strings.Trim(k.options, ",")) {
		return fmt.Errorf(`begins with %q, so sshd would ignore it; write options as NAME or NAME="VALUE", with commas between them`, k.options)
	}
	return nil
}

// parseSSHKey gives no fingerprint for a line that holds no key.
func parseSSHKey(line string) sshKey {
	key := sshKey{line: strings.TrimFunc(line, isSSHSpace)}
	if strings.HasPrefix(key.line, "#") {
		return key
	}
	if key.fingerprint = sshFingerprint(key.line); key.fingerprint != "" {
		return key
	}
	for i, quoted := 0, false; i < len(key.line); i++ {
		switch c := key.line[i]; {
		case strings.HasPrefix(key.line[i:], `\"`):
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ' ' || c == '\t'):
			key.fingerprint, key.options = sshFingerprint(key.line[i:]), key.line[:i]
			return key
		}
	}
	return key
}

// isSSHSpace is false for a no-break space, which sshd takes for part of a word.
func isSSHSpace(r rune) bool { return r <= unicode.MaxASCII && unicode.IsSpace(r) }

// sshFingerprint reads "TYPE BASE64". The bytes are fields with lengths, the first of which repeats the type.
func sshFingerprint(text string) string {
	words := strings.FieldsFunc(text, isSSHSpace)
	if len(words) < 2 {
		return ""
	}
	blob, err := base64.StdEncoding.DecodeString(words[1])
	kind := words[0]
	if strings.HasPrefix(kind, "rsa-sha2-") {
		kind = "ssh-rsa"
	}
	if err != nil || len(blob) <= 4+len(kind) || !bytes.HasPrefix(blob[4:], []byte(kind)) {
		return ""
	}
	for rest := blob; len(rest) > 0; rest = rest[4+binary.BigEndian.Uint32(rest):] {
		if len(rest) < 4 || int64(binary.BigEndian.Uint32(rest)) > int64(len(rest)-4) {
			return ""
		}
	}
	sum := sha256.Sum256(blob)
	return "SHA256:" + base64.RawStdEncoding.EncodeToString(sum[:])
}
