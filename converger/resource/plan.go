package resource

import (
	"context"
	"errors"
	"io"

	"agentd/converger/command"
	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/value"
)

// Planner is a built-in type's property struct, filled in for one action of one declaration.
// The engine makes a fresh one each time, so it may cache what Wants computed for Plan.
type Planner interface {
	// Plan looks at the host, changes nothing, and returns what must be done.
	// No steps means up to date. A failure to read is an error, never "absent".
	Plan(ctx *Context, action string) ([]Step, error)
}

// Wanter is a Planner that can state the end it aims for. Without it, its given properties stand in.
type Wanter interface {
	// Wants is called before Plan, and again when a change is explained, so it may use
	// ctx.Host only to name accounts. It lists only what ends up on the host (rendered content, not the variables),
	// in a fixed order and in the words of Change.From: a From that differs from the last
	// run's Want of the same property is how drift is told from an edit.
	Wants(ctx *Context, action string) ([]Want, error)
}

// Rewriter is a Planner whose result depends on the text that it finds. Plan reports that text to
// Context.Rewrites, and an explanation asks what the last run's declaration would have made of it.
type Rewriter interface {
	Rewrite(action, text string) (string, error)
}

// Configurable is a Planner that takes Declaration.Blocks.
type Configurable interface {
	SetBlocks(blocks func() []value.Func)
}

// Validator is a Planner with rules that span properties. They are checked at compile time,
// or at converge when a property is lazy.
type Validator interface {
	Validate() error
}

// Guarded is a Planner whose command guards inherit its user, folder and environment.
type Guarded interface {
	// GuardCommand is given a struct in which only the properties tagged "guard" are filled in.
	GuardCommand(line string) command.Command
}

// Want is one property of the state that a resource asks for.
type Want struct {
	Property, Value string
}

// Document is the property that stands in for content where only its meaning is managed.
const Document = "document"

// IsContent reports whether w says all that a file holds.
func (w Want) IsContent() bool { return w.Property == "content" || w.Property == Document }

// Unstated stands for a want that cannot be told without the host, such as what a function makes of a
// file. Only a Rewriter can then tell drift from an edit.
var Unstated = Want{Property: "=unstated"}

// Rewritten is the want that a replay adds for what a Rewriter makes of a text.
func Rewritten(text string) Want { return Want{Property: "=rewritten", Value: text} }

// Upstream is what something outside the repo, such as a URL, git ref or package source, says that a
// property must be. Value is in the words of Change.From.
type Upstream struct {
	Name, Property, Value string
}

// Edit is a change to part of a text, whose other parts other resources may manage.
type Edit struct {
	// Subject names the text in a warning, and is the same for all who edit it: "the crontab of root".
	Subject string
	// Result is the text as the action leaves it.
	Result string
	// Apply makes the same edit to another text, and returns that text as it is if it is right
	// already. It may be called after converge, and must not touch the host.
	Apply func(text string) (string, error)
}

// Step is one piece of work and the differences that it mends.
type Step struct {
	Changes []event.Change
	// Apply does the work. If it fails, the engine takes it that this step changed nothing.
	Apply func() error
	// Pretend is called instead of Apply in a dry run, to tell the host what later resources
	// would find. A step without it has effects that a dry run cannot know.
	Pretend func()
	// Command is what a step without Pretend runs, if that is known. A dry run doubts what it names.
	Command command.Command
	// Partial says that Pretend tells only some of the effects, as for a package, which brings files.
	// Pretend then tells the host how far the others may reach.
	Partial bool
	// Harmless steps are applied in a dry run too.
	Harmless bool
	// Guard names a property, such as creates, that let an imperative step run.
	Guard string
	// Text lists whole texts that Changes quote only in part, such as the two sides of a diff.
	// If one holds a secret, the engine withholds the values and diff.
	Text []string
}

// Unsure is the error of a Plan that cannot tell, because of a change that a dry run has only pretended.
type Unsure string

func (u Unsure) Error() string { return string(u) }

// Context is what a planner may use.
type Context struct {
	context.Context
	Host    *host.Host
	Sources Sources
	// Log writes a line to the run's log.
	Log func(level event.Level, text string)
	// Progress tells the console how a long step is going.
	Progress func(text string)
	// Follows is called by Plan, also when nothing is to be done, for each value that it took from
	// upstream. That is how an upstream that moved is told from drift.
	Follows func(Upstream)
	// Rewrites is called by a Rewriter's Plan when it would change a text. It may be nil.
	Rewrites func(before, after string)
	// Edits is called by a Plan that manages part of a text, also when nothing is to be done. That is
	// how resources that undo each other's edits are found. It may be nil.
	Edits func(Edit)
	// Content is told by Wants of each file's content whose digest it gives. It may be nil.
	Content func(host.Content)
	// Conceal makes a text a secret for the rest of the run. It is for Plan.
	Conceal func(secret string)
	// Unforeseen is set once a dry run has left out a change whose effects it cannot know.
	Unforeseen bool
	// ReloadFacts has each fact gathered again when it is next read.
	ReloadFacts func()
	// StateDir is the state folder. Only a step's Apply may write there.
	StateDir string
}

// Sources reaches the templates/ and files/ folders. An empty cookbook means the declaring one.
// The error for a name that is not there wraps fs.ErrNotExist and has no position; an error
// inside a template has one.
type Sources interface {
	Render(cookbook, name string, variables map[string]any) (string, error)
	File(cookbook, name string) (SourceFile, error)
	// Folder lists all below a folder of files/, each folder before what it holds and with a final slash.
	Folder(cookbook, name string) ([]string, error)
}

// TemplateOptions are a template's properties dialect and vars_files.
type TemplateOptions struct {
	// Dialect is "ansible", "jinja2", or empty for what the cookbook's metadata says.
	Dialect   string
	VarsFiles []string
}

// DialectSources are Sources that can render with options.
type DialectSources interface {
	RenderAs(o TemplateOptions, cookbook, name string, variables map[string]any) (string, error)
}

// RenderAs renders a template of s with options.
func RenderAs(s Sources, o TemplateOptions, cookbook, name string, variables map[string]any) (string, error) {
	if dialects, ok := s.(DialectSources); ok {
		return dialects.RenderAs(o, cookbook, name, variables)
	} else if o.Dialect != "" || len(o.VarsFiles) > 0 {
		return "", errors.New("the templates of this resource take neither dialect nor vars_files; leave them out")
	}
	return s.Render(cookbook, name, variables)
}

// SourceFile is a file in a cookbook's files/ folder, of any size.
type SourceFile struct {
	// Digest is "sha256:" and hex digits.
	Digest string
	Size   int64
	Open   func() (io.ReadCloser, error)
}
