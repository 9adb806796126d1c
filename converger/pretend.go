package converger

import (
	"agentd/converger/internal/pretend"
	"agentd/converger/internal/system"
)

// PretendHost is a resource.System that exists only in memory. Give the same one to the compiler's
// options and the engine's, and nothing that recipes do reaches this machine.
type PretendHost = pretend.Machine

// Process is a command as PretendHost.Answer is asked about it.
type Process = system.Process

// NewPretendHost returns a host that has root's account, the usual top folders, and no programs.
func NewPretendHost() *PretendHost { return pretend.New() }
