package secrets

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"filippo.io/age"
	"filippo.io/age/armor"

	"agentd/compiler/internal/charset"
)

// MaxSize is the size in bytes of the largest secret.
const MaxSize = 1 << 20

var errTooLarge = fmt.Errorf("a secret holds at most %d MB; encrypt a larger file with age, and keep its key as the secret", MaxSize>>20)

// Read reads a secret's value to its end, and refuses one that is too large.
func Read(r io.Reader) ([]byte, error) {
	plain, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if len(plain) > MaxSize {
		return nil, errTooLarge
	}
	return plain, err
}

// Encrypt returns an age file that each of the recipients, given as public keys, can open.
func Encrypt(plain []byte, recipients ...string) ([]byte, error) {
	if len(plain) > MaxSize {
		return nil, errTooLarge
	}
	parsed := make([]age.Recipient, len(recipients))
	for i, key := range recipients {
		var err error
		if parsed[i], err = parseRecipient(key); err != nil {
			return nil, err
		}
	}
	var sealed bytes.Buffer
	w, err := age.Encrypt(&sealed, parsed...)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(plain)
	err = errors.Join(err, w.Close())
	return sealed.Bytes(), err
}

// decrypt keeps age's errors to itself, because they quote the file, which may be plain text.
func (s *Store) decrypt(file io.Reader) ([]byte, error) {
	identities, err := s.identities()
	if err != nil {
		return nil, err
	}
	r, err := age.Decrypt(unarmored(file), identities...)
	if _, foreign := errors.AsType[*age.NoIdentityMatchError](err); foreign {
		return nil, fmt.Errorf("it is not encrypted to %s; add that identity's public key, %s, to %s, and run `agent secret rekey` where the secret can be opened",
			s.identityFile, publicKeys(identities)[0], recipientsName)
	}
	var plain []byte
	if err == nil {
		plain, err = Read(r)
	}
	if err != nil && !errors.Is(err, errTooLarge) {
		return nil, errors.New("it is not an age file, or is damaged, as by converting its line ends; restore it, or store the value with `agent secret set`")
	}
	return plain, err
}

func unarmored(file io.Reader) io.Reader {
	const leeway = 100
	r := bufio.NewReader(file)
	start, _ := r.Peek(leeway)
	if at := bytes.Index(start, []byte(armor.Header)); at >= 0 {
		_, _ = r.Discard(at)
		return armor.NewReader(r)
	}
	return r
}

// Text is a secret as recipes see it. One line of text loses the line end and byte order mark that
// echo and editors add; anything else, such as a PEM key, is kept exactly.
func Text(plain []byte) string {
	line := charset.TrimMark(string(plain))
	if ended, found := strings.CutSuffix(line, "\n"); found {
		line = strings.TrimSuffix(ended, "\r")
	}
	if !utf8.ValidString(line) || strings.ContainsAny(line, "\n\x00") {
		return string(plain)
	}
	return line
}
