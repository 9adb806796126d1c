package settings

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

func natsURL(field *string) binding {
	return one(field, func(item, _ string) (string, error) { return NATSURL(item) })
}

// NATSURL checks and tidies a list of servers. It does not quote a bad one, which may hold a password.
func NATSURL(list string) (string, error) {
	servers := strings.Split(list, ",")
	for i := range servers {
		servers[i] = strings.TrimSpace(servers[i])
		u, err := url.Parse(servers[i])
		if err != nil || u.Hostname() == "" || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" || !slices.Contains([]string{"nats", "tls"}, u.Scheme) {
			return "", errors.New(`must be nats://HOST:PORT or tls://HOST:PORT, or several with commas between`)
		}
	}
	return strings.Join(servers, ","), nil
}
