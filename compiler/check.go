package compiler

import (
	"context"

	"agentd/compiler/internal/check"
	"agentd/compiler/internal/cookbook"
	"agentd/converger/redact"
)

// Finding is one mistake that Check found.
type Finding struct {
	Rule string `json:"rule"`
	Place
	Message string `json:"message"`
	// Other and Fix are set for a confusion of phase. Any other message holds its own advice.
	Other *Place `json:"other,omitempty"`
	Fix   string `json:"fix,omitempty"`
	// Advisory findings fail `agent check`, but do not keep a bundle from being built.
	Advisory bool `json:"advisory,omitempty"`
}

// Place is a line of a file. Line and Column are zero when they are not known.
type Place check.Place

// Inert returns a Compilation that has run nothing. It skips attribute files, and in the scripts
// that it does run, such as a custom type's, every call that would reach the host fails.
func (p *Program) Inert(ctx context.Context, secrets *redact.Redactor) *Compilation {
	c := p.recorded(ctx, &Replay{}, nil, secrets)
	c.books.RunAttributes = func([]*cookbook.Cookbook, bool) error { return nil }
	return c
}

// Check finds the mistakes in the files of the options or, with none, in the whole repo. It runs no
// command. Of the scripts it runs only the top level of a custom type's file, cut off from the host.
// known holds mistakes in the repo's data files to report with its own.
func (p *Program) Check(ctx context.Context, secrets *redact.Redactor, known ...error) ([]Finding, error) {
	findings, err := check.Run(p.checkRequest(ctx, secrets, known))
	return convertAll(findings, func(f check.Finding) Finding {
		return Finding{Rule: f.Rule, Place: Place(f.Place), Message: f.Message, Other: (*Place)(f.Other), Fix: f.Fix, Advisory: f.IsAdvisory()}
	}), err
}

// Declarations lists the places where the repo's own cookbooks declare a resource, other than in tasks. It runs no recipe.
func (p *Program) Declarations(ctx context.Context, secrets *redact.Redactor) []Place {
	return convertAll(check.Declarations(p.checkRequest(ctx, secrets, nil)), func(at check.Place) Place { return Place(at) })
}

func (p *Program) checkRequest(ctx context.Context, secrets *redact.Redactor, known []error) check.Request {
	return check.Request{
		Context: ctx, Secrets: secrets, Repo: p.repo, Folder: p.options.Repo, Files: p.options.Files, RunList: p.options.RunList, JSON: p.options.JSON, Known: known,
		Inert: func() check.Compilation {
			c := p.Inert(ctx, secrets)
			return check.Compilation{Books: c.books, Types: c.types, Lookups: c.lookups, Globals: globals{c, c.world}, Functions: c.functions}
		},
	}
}
