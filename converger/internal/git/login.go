package git

import (
	"maps"
	"net/url"
	"strings"
)

// Login is a user and password for one web server.
type Login struct{ server, user, password string }

// SplitLogin takes the user and password out of an http or https URL. Any other address comes back as it is.
func SplitLogin(address string) (string, *Login) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return address, nil
	}
	password, given := parsed.User.Password()
	login := &Login{parsed.Scheme + "://" + parsed.Host, parsed.User.Username(), password}
	// A helper answers in lines. git has its own error for such a URL.
	if !given || strings.ContainsAny(login.user+password, "\r\n\x00") {
		return address, nil
	}
	parsed.User = nil
	return parsed.String(), login
}

// offer passes the login in the environment, which other users cannot read. The empty helper turns
// off the host's own, which might store it.
func (l *Login) offer(r *Runner) {
	const helper = `!f() { printf 'username=%s\npassword=%s\n' "$AGENT_GIT_USER" "$AGENT_GIT_PASSWORD"; }; f`
	setting := "credential." + l.server + ".helper="
	env := map[string]string{}
	maps.Copy(env, r.Base.Env)
	env["AGENT_GIT_USER"], env["AGENT_GIT_PASSWORD"] = l.user, l.password
	r.Settings, r.Base.Env = []string{setting, setting + helper}, env
}
