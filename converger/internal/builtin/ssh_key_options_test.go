package builtin

import (
	"os"
	"strings"
	"testing"
)

func TestKeyOptionsMayBeInTheSyntaxOfAuthorizedKeys(t *testing.T) {
	for given, want := range map[string]string{
		`from="10.9.0.0/16",no-pty`:              `from="10.9.0.0/16",no-pty`,
		`no-pty, no-user-rc`:                     `no-pty,no-user-rc`,
		"restrict,pty\r\n":                       `restrict,pty`,
		`no-pty,from=10.0.0.1,10.0.0.2`:          `no-pty,from="10.0.0.1,10.0.0.2"`,
		`command="echo \"a\",no-pty",from="::1"`: `command="echo \"a\",no-pty",from="::1"`,
		`command="grep '\.x$'"`:                  `command="grep '\.x$'"`,
		`command="/opt/my tool" "a b"`:           `command="\"/opt/my tool\" \"a b\""`,
		`environment=A="b"`:                      `environment="A=\"b\""`,
		`command=`:                               `command=""`,
		`from=10.9.0.0/16,no-pty`:                "where the value of from ends",
		`from=10.9.0.0/16,command="x"`:           "where the value of from ends",
		`from="10.9.0.0/16" no-pty`:              "where the value of from ends",
		`command="x" no-pty`:                     "where the value of command ends",
		`command="x,no-pty`:                      "where the value of command ends",
		`command="x\"`:                           "ends in a backslash",
		"no-pty,\nrestrict x":                    "on one line",
	} {
		sandbox(t, "")
		_, err := newRun(t).apply(declared{"ssh_authorized_key", "k", props{"user": "root", "path": "keys", "key": firstSSHKey, "options": given}})
		written, _ := os.ReadFile("keys")
		if err == nil && string(written) != want+" "+firstSSHKey+"\n" || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want %s", given, written, err, want)
		}
	}
}

func TestAKeyMayBeAWholeLineAsWindowsSavesIt(t *testing.T) {
	const line = `command="echo \"a b\"",no-pty ` + firstSSHKey + " me"
	sandbox(t, "")
	key := func(text string) declared {
		return declared{"ssh_authorized_key", "k", props{"user": "root", "path": "keys", "key": text}}
	}
	_, err := newRun(t).apply(key("\ufeff" + line + "\r\n"))
	must(t, err)
	if got := sh(t, `cat keys; sed -i 's/$/\r/' keys`); got != line+"\n" {
		t.Errorf("the file holds %q", got)
	}
	if changes, err := newRun(t).apply(key(line)); changes != nil || err != nil {
		t.Errorf("a file with CRLF changes: %v, %v", changes, err)
	}
	if _, err := newRun(t).apply(key("from=10.0.0.1 " + firstSSHKey)); err == nil || !strings.Contains(err.Error(), "sshd would ignore it") {
		t.Errorf("a value without quotes gives %v", err)
	}
}

func TestANoBreakSpaceDoesNotPartTheWordsOfAKey(t *testing.T) {
	sandbox(t, "")
	key := func(text string) declared {
		return declared{"ssh_authorized_key", "k", props{"user": "root", "path": "keys", "key": text}}
	}
	for _, pasted := range []string{strings.Replace(firstSSHKey, " ", "\u00a0", 1), firstSSHKey + "\u00a0me", "no-pty\u00a0" + firstSSHKey} {
		if _, err := newRun(t).apply(key(pasted)); err == nil || !strings.Contains(err.Error(), "no-break space") {
			t.Errorf("%q gives %v", pasted, err)
		}
	}
	// sshd ignores the line that is there, so the key is still missing. In a comment the character does no harm.
	const line = firstSSHKey + " my\u00a0laptop\n"
	must(t, os.WriteFile("keys", []byte("\u00a0"+line), 0o600))
	_, err := newRun(t).apply(key(line))
	must(t, err)
	if got := sh(t, "cat keys"); got != "\u00a0"+line+line {
		t.Errorf("the file holds %q", got)
	}
}
