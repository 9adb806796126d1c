package agent

import (
	"agentd/agent/fleet"
	"agentd/compiler"
	"agentd/compiler/document"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// FactsToSave returns this host's facts as JSON, in the form that facts/NODE.json and the fleet get.
func (i *Inspector) FactsToSave() (string, error) {
	return factsAsJSON(compiler.FactsToSave, i.options.System, i.Secrets)
}

func factsAsJSON(gather func(resource.System) (map[string]any, error), sys resource.System, secrets *redact.Redactor) (string, error) {
	facts, err := gather(sys)
	if err != nil {
		return "", err
	}
	// Only mounts hold text that a recipe may have made from a secret. Elsewhere a mask would spoil what is
	// public, as when the repo keeps a host's key pair among its secrets.
	facts["filesystem"] = secrets.Value(facts["filesystem"])
	return document.ToJSON(facts, "")
}

// noteFacts comes after the converge, so that the fleet learns of the packages and keys that it brought.
func (r *run) noteFacts() {
	if !r.settings.reports() || !r.record.Converges() {
		return
	}
	outline, err := factsAsJSON(compiler.FactsOutline, r.sys, r.secrets)
	if err == nil {
		err = fleet.NoteFacts(r.settings.StateDir, outline, func() (string, error) { return factsAsJSON(compiler.FactsToSave, r.sys, r.secrets) })
	}
	if err != nil {
		r.warn("the fleet may not learn this node's facts: " + err.Error())
	}
}

// Search is the script function search. It runs no script.
func (i *Inspector) Search(index, query string, attributes []string) ([]any, error) {
	results, err := compiler.Open(i.options).Search(index, query, attributes)
	return results, i.Redacted(err)
}
