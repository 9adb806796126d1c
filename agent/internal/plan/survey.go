package plan

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentd/agent/internal/explain"
	"agentd/agent/internal/simulate"
	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/command"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// version is one node at one version of the repo.
type version struct {
	repo *compiler.Program
	// options is nil if this version lacks the node.
	options *compiler.Options
	// err is why the node's facts cannot be read.
	err error
}

func newVersion(repo *compiler.Program, options *compiler.Options, platform string) *version {
	if options == nil {
		return &version{}
	}
	saved, err := repo.SavedFacts(options.NodeName)
	if err != nil {
		return &version{options: options, err: err}
	}
	onHost, err := (&simulate.Options{Compiler: *options, Platform: platform, SavedFacts: saved}).OnNewHost()
	// A node with nothing to run asks for nothing.
	onHost.RunListOptional = true
	return &version{repo, &onHost, err}
}

// survey is what one version's resources ask for in one trial.
type survey struct {
	*version
	// compilation is nil if the node is missing or its files do not load.
	compilation *compiler.Compilation
	engine      *converger.Survey
	standIns    *standIns
	// asked lists the calls that stand-ins answered, and hostCalls those of them that were not for a secret.
	asked, hostCalls []string
	// keys and requests are in the order of the collection.
	keys     []string
	requests []*converger.Request
	byKey    map[string]*converger.Request
	// failures holds errors by the key of their resource, or else by wholeNode or lastCheck.
	failures map[string]string
}

const (
	wholeNode = ""
	lastCheck = "the last check"
)

func (s *survey) compiled() bool { return s.failures[wholeNode] == "" }

// surveyHost is the compiler.Host of a survey. The stand-ins answer before any command could reach it.
type surveyHost struct{ *converger.Survey }

func (surveyHost) NoteHostRead() {}

func (surveyHost) Shell(command.Command) (command.Result, error) {
	return command.Result{}, errors.New("a plan runs no command")
}

func (c *comparison) survey(v *version, t trial) *survey {
	s := &survey{version: v, failures: map[string]string{}}
	if v.err != nil {
		s.failures[wholeNode] = v.err.Error()
	}
	if v.options == nil || v.err != nil {
		return s
	}
	options := *v.options
	s.standIns = &standIns{trial: t, shapes: c.shapes, options: v.options, secrets: c.secrets}
	options.StandIns, options.Secret = s.standIns, s.standIns.secret
	program, err := v.repo.LoadAnother(options)
	if err == nil {
		s.engine = c.newEngine(c.ctx, s)
		s.compilation, err = program.Compile(c.ctx, surveyHost{s.engine}, c.secrets, func(event.Event) {})
		// What was declared before a failure still tells something.
		s.finish()
	}
	if err != nil {
		s.failures[wholeNode] = err.Error()
	} else if len(s.failures) == 0 && !slices.ContainsFunc(s.requests, func(r *converger.Request) bool { return r.Skipped }) {
		if err := s.compilation.Collection.Finally(); err != nil {
			s.failures[lastCheck] = err.Error()
		}
	}
	s.asked, s.hostCalls = s.standIns.asked, s.standIns.hostCalls
	return s
}

func (c *comparison) newEngine(ctx context.Context, s *survey) *converger.Survey {
	return converger.NewSurvey(ctx, s.options.System, c.secrets, func() []string { return s.standIns.hostCalls })
}

// finish surveys the collection, and files its requests by keys that are the same in every trial and version.
func (s *survey) finish() {
	s.engine.Converge(s.compilation.Collection)
	s.requests = s.engine.Requests
	s.keys, s.byKey = make([]string, len(s.requests)), make(map[string]*converger.Request, len(s.requests))
	for i, r := range s.requests {
		key := s.plain(r.Key)
		for n := 2; s.byKey[key] != nil; n++ {
			key = fmt.Sprintf("%s#%d", s.plain(r.Key), n)
		}
		s.keys[i], s.byKey[key] = key, r
		if r.Err != nil {
			s.failures[key] = r.Err.Error()
		}
	}
}

// plain takes out of a text what belongs to this survey alone: its stand-ins, and the folder of its repo.
func (s *survey) plain(text string) string {
	if s.standIns != nil && len(s.standIns.asked) > 0 {
		text = markStandIns(text)
	}
	return s.relative(text)
}

func (s *survey) relative(text string) string {
	if s.options == nil {
		return text
	}
	return strings.ReplaceAll(text, s.options.Repo+"/", "")
}

// active is nil for a resource that is not declared, or that a guard holds back on any host.
func (s *survey) active(key string) *converger.Request {
	if r := s.byKey[key]; r != nil && !r.Skipped {
		return r
	}
	return nil
}

// digest sums up what a resource asks for. It is "" for one that is not active.
func (s *survey) digest(key string) string {
	r := s.active(key)
	if r == nil {
		return ""
	}
	sum := sha256.New()
	for _, setting := range slices.Concat(r.Controls, r.Settings) {
		fmt.Fprintf(sum, "%s\x00%s\x00", setting.Property, setting.Value)
	}
	return string(sum.Sum(nil))
}

// spell gives what digest sums up, with the text of a file in place of its digest.
func (s *survey) spell(key string) (wants []resource.Want) {
	r := s.active(key)
	for _, setting := range slices.Concat(r.Controls, r.Settings) {
		text, isText := setting.Text()
		if !isText {
			text = setting.Value
		}
		wants = append(wants, resource.Want{Property: setting.Property, Value: text})
	}
	return wants
}

// replay is explain.Comparison's, with s as the later compilation.
func (c *comparison) replay(ctx context.Context, s *survey, replay *compiler.Replay) (_ *explain.Replayed, err error) {
	again := &survey{version: s.version, standIns: s.standIns, engine: c.newEngine(ctx, s), failures: map[string]string{}}
	replay.Early = again.engine.Early
	// If s itself stopped short, a replay that gets as far is as good.
	if again.compilation, err = s.compilation.Replay(ctx, replay); err != nil && placeOf(err.Error()) != placeOf(s.failures[wholeNode]) {
		return nil, err
	}
	again.finish()
	broken := map[string]bool{}
	for key := range again.failures {
		broken[key] = true
	}
	return &explain.Replayed{Compilation: again.compilation, Digest: again.digest, Spell: again.spell, Broken: broken}, nil
}

// texts gives the scripts and templates that it read, by name.
func (s *survey) texts() map[string]string {
	texts := map[string]string{}
	if s.compilation == nil {
		return texts
	}
	for _, input := range s.compilation.Inputs() {
		if text, ok := input.Value.(string); ok && (input.Kind == event.CauseRecipe || input.Kind == event.CauseSource) {
			texts[s.relative(input.Name)] = text
		}
	}
	return texts
}

// pair is both versions in one trial.
type pair struct {
	trial
	from, to *survey
}

func (c *comparison) try(t trial) pair { return pair{t, c.survey(c.from, t), c.survey(c.to, t)} }

func (p pair) texts() []string {
	return slices.Concat(slices.Sorted(maps.Values(p.to.texts())), slices.Sorted(maps.Values(p.from.texts())))
}
