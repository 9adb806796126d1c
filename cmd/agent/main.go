// Agent converges this host and explains what changed. docs/commands.md describes its commands.
//
// Started under the name agentd, it is the daemon, so a package needs only one program and a link.
package main

import (
	"os"
	"path/filepath"

	"agentd/cmd/internal/cli"
)

func main() {
	if filepath.Base(os.Args[0]) == "agentd" {
		cli.Agentd()
	} else {
		cli.Agent()
	}
}
