package filters

import (
	"cmp"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"strings"

	"github.com/go-crypt/x/bcrypt"
	"github.com/go-crypt/x/crypt"

	"agentd/compiler/internal/jinja/py"
)

const (
	saltCharacters  = "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	longestPassword = 4096
)

var errNoSalt = errors.New("without a salt the file would change on every run; give one, as in password_hash('sha512', salt)")

// passwordHash gives what Ansible does with passlib installed.
func passwordHash(password string, a *py.Args) (any, error) {
	salt := a.Str("salt", "")
	switch {
	case !a.Bool("salt", false):
		return nil, errNoSalt
	case strings.Trim(salt, saltCharacters) != "":
		return nil, errors.New("a salt can hold only letters, digits, . and /")
	case len(password) > longestPassword || strings.Contains(password, "\x00"):
		return nil, fmt.Errorf("a password can have at most %d bytes, and no NUL", longestPassword)
	}
	switch name := a.Text("hashtype", "sha512"); name {
	case "sha512", "sha512_crypt":
		return shaCrypt("6", sha512.New, password, salt, cmp.Or(a.Int("rounds", 0), 656000), a.Meter)
	case "sha256", "sha256_crypt":
		return shaCrypt("5", sha256.New, password, salt, cmp.Or(a.Int("rounds", 0), 535000), a.Meter)
	case "md5", "md5_crypt":
		if len(salt) > 8 {
			return nil, errors.New("the salt of md5 can have at most 8 characters")
		}
		return "$1$" + salt + "$" + string(crypt.KeyMD5Crypt([]byte(password), []byte(salt))), a.Meter.Spend(1000)
	case "blowfish", "bcrypt":
		return blowfish(password, salt, a)
	default:
		return nil, fmt.Errorf("the hash %q is not supported; choose from sha512, sha256, md5, bcrypt", name)
	}
}

func shaCrypt(id string, start func() hash.Hash, password, salt string, rounds int, meter *py.Meter) (any, error) {
	const unwrittenRounds = 5000
	if len(salt) > 16 || rounds < 1000 || rounds > 10_000_000 {
		return nil, errors.New("the salt can have at most 16 characters, and rounds must be from 1000 to 10 million")
	}
	if err := cmp.Or(meter.Spend(rounds/16*(1+len(password)/py.BytesPerStep)), meter.Stopped()); err != nil {
		return nil, err
	}
	head := "$" + id + "$"
	if rounds != unwrittenRounds {
		head += fmt.Sprintf("rounds=%d$", rounds)
	}
	return head + salt + "$" + string(crypt.KeySHACrypt(start, []byte(password), []byte(salt), rounds)), nil
}

func blowfish(password, salt string, a *py.Args) (any, error) {
	const saltLength, bytesUsed = 22, 72
	cost, ident := cmp.Or(a.Int("rounds", 0), 12), a.Text("ident", "2b")
	if len(salt) != saltLength || cost < 4 || cost > 16 || ident != "2a" && ident != "2b" && ident != "2y" {
		return nil, errors.New("bcrypt needs a salt of 22 characters, rounds from 4 to 16, and the ident 2a, 2b or 2y")
	}
	raw, err := base64.NewEncoding(saltCharacters).WithPadding(base64.NoPadding).DecodeString(salt)
	if err = cmp.Or(err, a.Meter.Spend(8<<cost), a.Meter.Stopped()); err != nil {
		return nil, err
	}
	hashed, err := bcrypt.GenerateFromPasswordSalt([]byte(password[:min(len(password), bytesUsed)]), raw, cost)
	return "$" + ident + strings.TrimPrefix(string(hashed), "$2a"), err
}
