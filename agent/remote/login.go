package remote

import (
	"cmp"
	"os"
	"os/user"
	"strconv"
	"strings"

	"agentd/compiler"
)

// connectionVariable is where start.sh leaves SSH_CONNECTION.
const connectionVariable = "PUSH_SSH_CONNECTION"

// takeLogin says how this session got in, and keeps connectionVariable from the commands of recipes.
func takeLogin() *compiler.Login {
	login := &compiler.Login{User: cmp.Or(os.Getenv("USER"), strconv.Itoa(os.Getuid()))}
	if caller := os.Getenv("SUDO_USER"); caller != "" && os.Getuid() == 0 {
		login.User, login.Sudo = caller, true
	} else if self, err := user.Current(); err == nil {
		login.User = self.Username
	}
	if ends := strings.Fields(os.Getenv(connectionVariable)); len(ends) == 4 {
		// sshd gives UNKNOWN for an address where the connection is no TCP, as over a vsock.
		if port, err := strconv.Atoi(ends[3]); err == nil && ends[2] != "UNKNOWN" {
			login.ClientAddress, login.Address, login.Port = ends[0], ends[2], port
		}
	}
	_ = os.Unsetenv(connectionVariable) // it cannot fail on Linux
	return login
}
