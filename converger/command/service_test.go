package command

import "testing"

func TestServiceOf(t *testing.T) {
	for _, c := range []struct {
		cgroups, name string
		ofUser        bool
	}{
		{"9:name=systemd:/system.slice/cron.service\n8:pids:/\n0::/system.slice/cron.service\n", "cron.service", false},
		{"0::/system.slice/docker.service/payload/system.slice/cron.service/child\n", "cron.service", false},
		{"0::/user.slice/user-1000.slice/user@1000.service/app.slice/agentd.service\n", "agentd.service", true},
		{"0::/user.slice/user-1000.slice/user@1000.service/init.scope\n", "user@1000.service", false},
		{"4:memory:/system.slice/ssh.service\n0::/user.slice/user-0.slice/session-1.scope\n", "", false},
	} {
		if name, ofUser := ServiceOf(c.cgroups); name != c.name || ofUser != c.ofUser {
			t.Errorf("%q: got %q, %v", c.cgroups, name, ofUser)
		}
	}
}
