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
