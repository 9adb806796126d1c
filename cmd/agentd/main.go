// Agentd converges this host at start and then on a schedule.
//
// This program is for `go install`, which cannot make a link. The packages link agentd to agent.
package main

import "agentd/cmd/internal/cli"

func main() { cli.Agentd() }
