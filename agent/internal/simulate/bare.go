package simulate

import (
	"agentd/compiler"
)

// OnNewHost returns the compiler's options with the facts and a new pretend host filled in, for a caller that
// brings its own way of converging.
func (o *Options) OnNewHost() (options compiler.Options, err error) {
	options = o.Compiler
	options.StateDir, options.DryRun = stateDir, false
	if options.Facts, err = o.facts(); err == nil {
		options.System, err = o.newHost(options.Facts)
	}
	return options, err
}
