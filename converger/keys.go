package converger

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"agentd/converger/redact"
	"agentd/converger/resource"
)

// Within a run, a resource's identity is its item, whose scope leads to each of its owners. A key is
// that chain as text, for storing and showing. Only this file knows how one is spelled:
//
//	app_site[shop] > file[/etc/shop.conf]#2
//
// Each part is an ID, then "~" and a fingerprint if a secret in it is masked, then "#" and a number
// for a duplicate.
const keySeparator = " > "

// fingerprintLength is the number of hex digits after a "~".
const fingerprintLength = 24

// boundaries gives the position of each separator that stands between the end of one part and the start
// of the next. A separator that stands anywhere else, as in execute[cat a > b], belongs to a name.
func boundaries(key string) (positions []int) {
	for at := 0; ; at++ {
		found := strings.Index(key[at:], keySeparator)
		if found < 0 {
			return positions
		}
		if at += found; isBoundary(key, at) {
			positions = append(positions, at)
		}
	}
}

func isBoundary(key string, at int) bool {
	rest, separated := strings.CutPrefix(key[at:], keySeparator)
	return separated && endsPart(key[:at]) && startsPart(rest)
}

func endsPart(text string) bool {
	if bare := strings.TrimRight(text, "0123456789"); len(bare) < len(text) && strings.HasSuffix(bare, "#") {
		text = bare[:len(bare)-1]
	}
	if strings.HasSuffix(text, "]") {
		return true
	}
	bare := strings.TrimRight(text, "0123456789abcdef")
	return len(text)-len(bare) == fingerprintLength && strings.HasSuffix(bare, "~")
}

func startsPart(text string) bool {
	end := strings.IndexAny(text, "[] \t\n\f\r")
	return end > 0 && text[end] == '[' || strings.HasPrefix(text, redact.Mask)
}

var (
	escapeName   = strings.NewReplacer(`\`, `\\`, ">", `\>`)
	unescapeName = strings.NewReplacer(`\\`, `\`, `\>`, ">")
)

// keyPart spells an ID. It keeps a secret out, and two IDs that differ only in their secrets apart.
// A name that itself holds a boundary is escaped, which a backslash before its bracket shows:
// execute\[a[0] \> b[1]].
func keyPart(id string, secrets *redact.Redactor) string {
	if masked := secrets.Text(id); masked != id {
		id = masked + "~" + secrets.Fingerprint(id)
	}
	if len(boundaries(id)) > 0 {
		return strings.Replace(escapeName.Replace(id), "[", `\[`, 1)
	}
	return id
}

// localKey names a declaration within its scope, the same way in every run and from any folder.
func (e *Engine) localKey(d *resource.Declaration) string {
	id := d.ID()
	if d.NameIsPath() {
		if path := e.absolute(d.Name); path != d.Name {
			id = d.Type.Name + "[" + path + "]"
		}
	}
	if d.Occurrence > 0 {
		return numbered(keyPart(id, e.Secrets), d)
	}
	return keyPart(id, e.Secrets)
}

func numbered(key string, d *resource.Declaration) string {
	return key + "#" + strconv.Itoa(d.Occurrence+1)
}

// joinKey puts a part inside an owner, which is "" at the top level.
func joinKey(ownerKey, part string) string {
	if ownerKey == "" {
		return part
	}
	return ownerKey + keySeparator + part
}

// splitKey gives the parts of a stored key, outermost first.
func splitKey(key string) (parts []string) {
	start := 0
	for _, at := range boundaries(key) {
		parts, start = append(parts, key[start:at]), at+len(keySeparator)
	}
	return append(parts, key[start:])
}

// Owners lists the keys of the custom resources around a key, innermost first.
func Owners(key string) (owners []string) {
	for _, at := range slices.Backward(boundaries(key)) {
		owners = append(owners, key[:at])
	}
	return owners
}

// IsInside reports whether a key is that of a resource within the custom resource ownerKey.
func IsInside(key, ownerKey string) bool {
	return strings.HasPrefix(key, ownerKey) && isBoundary(key, len(ownerKey))
}

// FormerKey is a key as older builds stored it: with no name escaped, and with U+FFFD for each byte
// that is not UTF-8. For any ordinary name, that is the key itself.
func FormerKey(key string) string { return lossy(unescapeKey(key)) }

func unescapeKey(key string) string {
	if !strings.Contains(key, `\[`) {
		return key
	}
	parts := splitKey(key)
	for i, part := range parts {
		if typeName, _, _ := strings.Cut(part, "["); strings.HasSuffix(typeName, `\`) {
			parts[i] = unescapeName.Replace(strings.Replace(part, `\[`, "[", 1))
		}
	}
	return strings.Join(parts, keySeparator)
}

// formerOwner finds the owner in a target key that was stored without one, as a FormerKey. Older
// builds escaped nothing, so only the target's own name tells where its part begins.
func formerOwner(targetKey, target string) string {
	key := lossy(targetKey)
	return strings.TrimSuffix(key[:max(0, strings.LastIndex(key, lossy(target)))], keySeparator)
}

func lossy(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return string([]rune(text))
}
