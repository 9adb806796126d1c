package pretend

import (
	"strings"
	"testing"

	"agentd/converger/command"
	"agentd/converger/internal/system"
)

// What the stand-ins do model is held to the real tools by the tests of package builtin.
func TestStandInsRefuseWhatTheyDoNotModel(t *testing.T) {
	m := New()
	m.WithAccounts()
	m.WithCron()
	m.WithSudo()
	m.WithKernel()
	m.WithMounts()
	for _, line := range []string{
		"useradd --groups sudo a", "useradd a b", "usermod --expiredate tomorrow bin", "chpasswd", "gpasswd users", "getent hosts a",
		"crontab -l", "visudo", "sysctl vm.swappiness", "shutdown -r now bye", "findmnt", "mount --target /mnt",
		"mount --types nfs --options ro --source files:/a --target /mnt", "mount --types none --options bind --source / --target /mnt",
	} {
		result, err := m.Run(t.Context(), system.Process{Command: command.Command{Args: strings.Fields(line)}})
		if err != nil || result.Status != notModelledStatus || !strings.Contains(result.Stderr, "does not model") {
			t.Errorf("%s: got %+v, %v", line, result, err)
		}
	}
}
