package converger

import (
	"agentd/converger/internal/pretend"
	"agentd/converger/resource"
)

// PretendOptions describe a pretend host.
type PretendOptions = pretend.Options

// NewPretendHost returns a machine that exists only in memory. Give the same one to the compiler's
// options and the engine's, and nothing that recipes do reaches this machine.
func NewPretendHost(options PretendOptions) (resource.System, error) { return pretend.From(options) }
