package packages

import (
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"agentd/converger/internal/web"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

var errNotAKey = errors.New("it is not an OpenPGP public key")

// Keyring turns public keys, armored or not, into the binary form that apt reads. It also returns
// the primary keys' fingerprints, in upper case; that of a key other than version 4 is "".
func Keyring(text string) (ring string, fingerprints []string, err error) {
	if ring, err = dearmor(text); err != nil {
		return "", nil, err
	}
	const secretKey, publicKey = 5, 6
	for rest := ring; rest != ""; {
		var tag byte
		var body string
		if tag, body, rest, err = nextPacket(rest); err != nil || tag == secretKey {
			return "", nil, errNotAKey
		}
		if tag == publicKey && strings.HasPrefix(body, "\x04") {
			sum := sha1.Sum(append([]byte{0x99, byte(len(body) >> 8), byte(len(body))}, body...))
			fingerprints = append(fingerprints, fmt.Sprintf("%X", sum))
		} else if tag == publicKey {
			fingerprints = append(fingerprints, "")
		}
	}
	if fingerprints == nil {
		return "", nil, errNotAKey
	}
	return ring, fingerprints, nil
}

// Armor begins a public key in text form.
const Armor = "-----BEGIN PGP PUBLIC KEY BLOCK-----"

func dearmor(text string) (ring string, err error) {
	blocks := strings.Split(text, Armor)
	if len(blocks) == 1 {
		return text, nil
	}
	for _, block := range blocks[1:] {
		block, _, ended := strings.Cut(block, "-----END")
		var encoded strings.Builder
		for line := range strings.Lines(block) {
			line = strings.TrimSpace(line)
			if isChecksum := len(line) == 5 && line[0] == '='; !isChecksum && !strings.Contains(line, ":") {
				encoded.WriteString(line)
			}
		}
		data, err := base64.StdEncoding.DecodeString(encoded.String())
		if err != nil || !ended {
			return "", errNotAKey
		}
		ring += string(data)
	}
	return ring, nil
}

// nextPacket reads one packet, as in section 4.2 of RFC 9580.
func nextPacket(data string) (tag byte, body, rest string, err error) {
	if len(data) < 2 || data[0]&0x80 == 0 {
		return 0, "", "", errNotAKey
	}
	tag, start, size, length := data[0]&0x3f, 1, 1, int64(0)
	switch first := data[1]; {
	case data[0]&0x40 == 0:
		tag, size = tag>>2, 1<<(data[0]&3)
	case first == 255:
		start, size = 2, 4
	case first >= 224:
		return 0, "", "", errNotAKey
	case first >= 192:
		size, length = 2, 192-192<<8
	}
	if size > 4 || len(data) < start+size {
		return 0, "", "", errNotAKey
	}
	for i := range size {
		length += int64(data[start+i]) << (8 * (size - 1 - i))
	}
	if data = data[start+size:]; length > int64(len(data)) {
		return 0, "", "", errNotAKey
	}
	return tag, data[:length], data[length:], nil
}

// LargestKey bounds what is read as a key.
const LargestKey = 16 << 20

// FetchKey downloads a key. Without a proxy, the environment's is used.
func FetchKey(ctx *resource.Context, address, proxy string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		// It is not quoted: where a password ends in a broken URL is anyone's guess.
		return "", errors.New("its address is not a valid URL; percent-encode any special characters in it")
	}
	key, err := downloadKey(ctx.Host.System.HTTP(web.Options{Timeout: time.Minute, Proxy: proxy}), request)
	if err != nil {
		return "", fmt.Errorf("%s: %w", redact.URL(request.URL), err)
	}
	return key, nil
}

func downloadKey(client web.Client, request *http.Request) (string, error) {
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the server answered %s", response.Status)
	}
	data, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, LargestKey))
	return string(data), err
}

// KeyserverURL is where a keyserver offers the key with this ID.
func KeyserverURL(server, id string) string {
	scheme, address, found := strings.Cut(strings.TrimSuffix(server, "/"), "://")
	switch {
	case !found:
		scheme, address = "https", scheme
	case scheme == "hkps":
		scheme = "https"
	case scheme == "hkp":
		if scheme = "http"; !strings.Contains(address, ":") {
			address += ":11371"
		}
	}
	return scheme + "://" + address + "/pks/lookup?op=get&options=mr&search=0x" + id
}
