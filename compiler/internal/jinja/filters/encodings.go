package filters

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"strings"
	"unicode/utf8"

	"agentd/compiler/internal/jinja/py"
	"agentd/converger/diag"
	"agentd/converger/value"
)

func addEncodings(t py.Table) {
	t.Add("b64encode encoding?", printed(func(text string, a *py.Args) (any, error) {
		return base64.StdEncoding.EncodeToString([]byte(text)), onlyUTF8(a)
	}))
	t.Add("b64decode encoding?", onText(func(text string, a *py.Args) (any, error) {
		decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
		if err != nil {
			return nil, err
		}
		return string(decoded), onlyUTF8(a)
	}))
	t.Add("hash hashtype?", printed(func(text string, a *py.Args) (any, error) { return digest(a.Text("hashtype", "sha1"), text) }))
	t.Add("sha1|checksum", printed(func(text string, _ *py.Args) (any, error) { return digest("sha1", text) }))
	t.Add("md5", printed(func(text string, _ *py.Args) (any, error) { return digest("md5", text) }))
	t.Add("to_uuid namespace?", printed(toUUID))
	t.Add("password_hash hashtype? salt? salt_size? rounds?? ident??", onText(passwordHash))
	t.Add("quote", func(subject any, a *py.Args) (any, error) {
		if subject == nil {
			subject = ""
		}
		return printed(shellQuote)(subject, a)
	})
}

func onlyUTF8(a *py.Args) error {
	if name := a.Text("encoding", "utf-8"); !strings.EqualFold(strings.ReplaceAll(name, "-", ""), "utf8") {
		return fmt.Errorf("the encoding %q is not supported; only utf-8 is", name)
	}
	return nil
}

func digest(name, text string) (any, error) {
	algorithms := map[string]func() hash.Hash{
		"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
	}
	start, known := algorithms[strings.ToLower(name)]
	if !known {
		return nil, fmt.Errorf("there is no algorithm %q%s", name, diag.SuggestOrList(name, value.Keys(algorithms)))
	}
	h := start()
	h.Write([]byte(text))
	return hex.EncodeToString(h.Sum(nil)), nil
}

func shellQuote(text string, _ *py.Args) (any, error) {
	special := func(r rune) bool {
		return r >= utf8.RuneSelf || !isWordCharacter(r) && !strings.ContainsRune("@%+=:,./-", r)
	}
	if text != "" && !strings.ContainsFunc(text, special) {
		return text, nil
	}
	const quote = `'"'"'`
	if err := py.CheckEscaped(text, len(quote), func(c byte) bool { return c == '\'' }); err != nil {
		return nil, err
	}
	return "'" + strings.ReplaceAll(text, "'", quote) + "'", nil
}

// toUUID makes a UUID of version 5, by default in Ansible's namespace.
func toUUID(text string, a *py.Args) (any, error) {
	given := a.Text("namespace", "361e6d51-faec-444a-9079-341386da8e2e")
	namespace, err := hex.DecodeString(strings.ReplaceAll(given, "-", ""))
	if err != nil || len(namespace) != 16 {
		return nil, fmt.Errorf("the namespace %.100q is not a UUID", given)
	}
	id := sha1.Sum(append(namespace, text...))
	id[6], id[8] = id[6]&0x0f|0x50, id[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16]), nil
}
