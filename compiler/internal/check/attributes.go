package check

import (
	"path"
	"slices"
	"strings"

	"agentd/compiler/document"
	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/schema"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/script/flow"
	"agentd/converger/diag"
	"agentd/converger/resource"
)

// allSchemas reads the schema of every cookbook, once. A bad one is reported with its cookbook.
func (k *checker) allSchemas() *schema.Set {
	if k.schemas != nil {
		return k.schemas
	}
	scans := map[*repo.Cookbook]*scan{}
	k.schemas = &schema.Set{Repo: k.Repo, Type: func(from *repo.Cookbook, name string) (*resource.Type, bool) {
		if scans[from] == nil {
			scans[from] = k.within(from)
		}
		t, _ := scans[from].lookUp(name, &script.File{})
		return t.Type, t.exact
	}}
	for _, b := range k.everywhere {
		_, _ = k.schemas.Add(b.Cookbook)
	}
	return k.schemas
}

// checkSchema checks the cookbook's own attribute_schema.
func (s *scan) checkSchema() {
	own, err := schema.Read(s.own.Cookbook)
	if s.report(ruleData, diag.Pos{}, err); own == nil {
		return
	}
	own.Walk(func(_ []string, shape *schema.Shape) {
		for _, shape := range []*schema.Shape{shape, shape.BagItems} {
			if shape != nil && shape.Resource != "" {
				s.namedType(shape.Resource, &script.File{}, shape.Node.Fields["resource"].At)
			}
		}
	})
}

// checkAttributes checks a write of n at path.
func (k *checker) checkAttributes(path []string, n *document.Node) {
	k.reportMisfits(k.allSchemas().Misfits(path, n))
}

// reportMisfits quotes no line, since a password may stand on it.
func (k *checker) reportMisfits(misfits []*diag.Error) {
	first := len(k.findings)
	for _, misfit := range misfits {
		k.report(ruleAttribute, misfit.Pos, misfit)
	}
	for i := first; i < len(k.findings); i++ {
		k.findings[i].Text = ""
	}
}

// checkAttributesOfFile takes a data file that was named on the command line. One that has no part in the repo may be for -j.
func (s *scan) checkAttributesOfFile(name, inRepo string, root *document.Node) {
	switch folder, _, _ := strings.Cut(inRepo, "/"); folder {
	case "cookbooks":
		if strings.TrimSuffix(name, path.Ext(name)) == "metadata" {
			s.checkSchema()
		}
	case "roles", "environments", "nodes", "stages":
		for _, layer := range s.Repo.AllLayers(nil) {
			if layer.Data.At.File == inRepo {
				s.checkAttributes(nil, layer.Data)
			}
		}
	case "data_bags":
		// An item is held to a schema by the attributes that name its bag.
		for _, layer := range s.Repo.AllLayers(nil) {
			s.reportMisfits(slices.DeleteFunc(s.allSchemas().Misfits(nil, layer.Data), func(e *diag.Error) bool { return e.Pos.File != inRepo }))
		}
	case "facts":
	default:
		s.checkAttributes(nil, root)
	}
}

func (s *scan) checkAssignment(a flow.Assignment) {
	path := slices.Repeat([]string{schema.AnyKey}, len(a.Keys))
	for i, key := range a.Keys {
		if name, literal := key.Value.(string); literal {
			path[i] = name
		}
	}
	s.checkAttributes(path, asWritten(a.Value))
}

// asWritten takes each part that is not literal for a derived attribute, which fits any schema.
func asWritten(a flow.Argument) *document.Node {
	n := &document.Node{At: a.At}
	switch {
	case a.Fields != nil:
		n.Fields = map[string]*document.Node{}
		for key, field := range a.Fields {
			n.Fields[key] = asWritten(field)
		}
	case a.Items != nil:
		for _, item := range a.Items {
			n.Items = append(n.Items, asWritten(item))
		}
	case a.Value != nil:
		return document.FromValue(a.Value, a.At)
	default:
		n.Value = computed{}
	}
	return n
}
