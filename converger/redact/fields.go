package redact

import (
	"regexp"
	"strings"
	"sync"
)

// A secret is often a document that has a host's or user's name beside the password. To take those
// for secret would hide ordinary commands, and drop the backups of files such as /etc/hosts.
var fieldPatterns = sync.OnceValue(func() (patterns struct{ field, credential, setting *regexp.Regexp }) {
	// A name and a value without spaces, as JSON, YAML, INI and environment files write them. NUL parts two texts.
	patterns.field = regexp.MustCompile(`(?:([\w.-]+)(?:"\s*:|:[ \t])|(?m:^)(?:export )?([\w.-]+)[ \t]*=)[ \t]*["']?([^\s"'\x00]+)(?:["']|(?m:\r?$)|\x00)`)
	patterns.credential = regexp.MustCompile(`(?i)(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key|auth|credentials?|sig(?:nature)?)$`)
	patterns.setting = regexp.MustCompile(`(?i)(?:host|server|user|name|database|engine|driver|adapter|region|bucket|dir|directory|mode|env|environment|type|domain|email)$`)
	return patterns
})

// isCredentialName reports whether a field or parameter is named like one that holds a secret.
func isCredentialName(name string) bool { return fieldPatterns().credential.MatchString(name) }

// secrecyOfFields says of the values in a document whether they are secret. It has only those whose
// names settle that, and those names themselves.
func secrecyOfFields(document string) map[string]bool {
	const longest = 16 << 10
	if len(document) > longest {
		return nil
	}
	secrecy := map[string]bool{}
	for _, found := range fieldPatterns().field.FindAllStringSubmatch(document, -1) {
		name, text := found[1]+found[2], found[3]
		secret := isCredentialName(name)
		if secret && isWord(text) && !strings.Contains(strings.ToLower(name), "pass") {
			// As in auth: required, a word is more often a choice than a key.
			continue
		}
		if !secret && !fieldPatterns().setting.MatchString(name) {
			continue
		}
		secrecy[text] = secrecy[text] || secret
		// The name is known to be no secret only if it is written as variables are.
		if strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == "" && !secrecy[name] {
			secrecy[name] = false
		}
	}
	return secrecy
}
