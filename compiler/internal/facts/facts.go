// Package facts describes the host under Ohai's names. It reads the files of a System and asks its
// kernel, and never uses the network.
package facts

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"agentd/converger/resource"
	"agentd/converger/value"
)

// Facts gathers each top-level name when it is first read.
type Facts struct {
	// Asked is told the top-level name of each fact that is read.
	Asked func(name string)

	system resource.System
	// given, unless nil, stands in for all that could be gathered.
	given map[string]any
	// givenNamed holds the keys that were taken out of its node.facts, for Named.
	givenNamed map[string]any

	mutex    sync.Mutex
	gathered map[string]any
	reloads  int
}

// New returns the facts of a machine, none of them gathered yet.
func New(system resource.System) *Facts { return &Facts{system: system, Asked: func(string) {}} }

// Given has these top-level facts stand in for the machine's, unless they are nil. It returns f.
func (f *Facts) Given(facts map[string]any) *Facts {
	f.given, f.givenNamed = withoutNamed(facts)
	return f
}

// gatherers is a function so that it costs nothing at start-up. A gatherer returns nil for a fact that
// the host does not have.
func gatherers() map[string]func(*probe) any {
	return map[string]func(*probe) any{
		"cpu":              (*probe).cpu,
		"facts":            (*probe).extra,
		"filesystem":       (*probe).filesystem,
		"fqdn":             (*probe).fqdn,
		"hostname":         (*probe).hostname,
		"init_package":     (*probe).initPackage,
		"ipaddress":        (*probe).ipaddress,
		"kernel":           (*probe).kernel,
		"lsb":              (*probe).lsb,
		"memory":           (*probe).memory,
		"network":          (*probe).network,
		"os":               (*probe).os,
		"platform":         (*probe).platform,
		"platform_family":  (*probe).platformFamily,
		"platform_version": (*probe).platformVersion,
		"virtualization":   (*probe).virtualization,
	}
}

// Names returns the top-level names, in order.
func (f *Facts) Names() []string {
	names := gatherers()
	for name := range f.given {
		names[name] = nil
	}
	return value.Keys(names)
}

// Get returns a top-level fact, the same value each time until Reload.
func (f *Facts) Get(name string) (v any, found bool, err error) {
	f.Asked(name)
	if f.given != nil {
		return f.given[name], f.given[name] != nil, nil
	}
	return f.once(name, func() func(*probe) any { return gatherers()[name] })
}

// once gathers a fact unless it is known. gatherer is a function so that a known fact costs no table of them.
func (f *Facts) once(name string, gatherer func() func(*probe) any) (v any, found bool, err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if v, known := f.gathered[name]; known {
		return v, v != nil, nil
	}
	gather := gatherer()
	if gather == nil {
		return nil, false, nil
	}
	p := &probe{system: f.system}
	if v = gather(p); p.err != nil {
		return nil, false, fmt.Errorf("cannot gather the fact node.%s: %w", name, p.err)
	}
	if f.gathered == nil {
		f.gathered = map[string]any{}
	}
	f.gathered[name] = v
	return v, v != nil, nil
}

// Reload forgets what was gathered.
func (f *Facts) Reload() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.gathered = nil
	f.reloads++
}

// Reloads counts the calls of Reload, so that whatever was made from the facts can tell that it is stale.
func (f *Facts) Reloads() int {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.reloads
}

// probe gathers one fact and keeps the first failure, so that it is never taken for absence.
type probe struct {
	system resource.System
	err    error
}

func (p *probe) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// read returns the trimmed text of a file, or "" if there is no such file.
func (p *probe) read(name string) string {
	data, err := p.system.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		p.fail(err)
	}
	return strings.TrimSpace(string(data))
}

// peek is read for files that only root may read, or that some kernels refuse.
func (p *probe) peek(name string) string {
	data, _ := p.system.ReadFile(name)
	return strings.TrimSpace(string(data))
}

func (p *probe) exists(name string) bool {
	_, err := p.system.Stat(name)
	return err == nil
}

// pairs splits lines of "key separator value".
func pairs(text, separator string) map[string]string {
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		if key, rest, ok := strings.Cut(line, separator); ok {
			fields[strings.TrimSpace(key)] = strings.TrimSpace(rest)
		}
	}
	return fields
}

// known leaves out the empty texts, so that reading one is an error and not a blank.
func known(texts map[string]string) map[string]any {
	fields := make(map[string]any, len(texts))
	for key, text := range texts {
		if text != "" {
			fields[key] = text
		}
	}
	return fields
}

func orNil(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func list(texts []string) []any {
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return items
}

func decimal(n uint64) string { return strconv.FormatUint(n, 10) }
