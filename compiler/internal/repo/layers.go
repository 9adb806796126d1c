package repo

import "agentd/compiler/internal/attrs"

// AllLayers returns the attributes of every role, environment, node and stage, and of some -j files.
// It leaves out the files that do not load, which CheckData reports.
func (r *Repo) AllLayers(jsonFiles []string) (all []Layer) {
	each := func(folder string, add func(name string)) {
		names, _ := r.names(folder)
		for _, name := range names {
			add(name)
		}
	}
	each(rolesFolder, func(name string) {
		if ro, err := r.role(name); err == nil {
			all = append(all, layers(Layer{attrs.RoleDefault, ro.defaults}, Layer{attrs.RoleOverride, ro.overrides})...)
		}
	})
	each(environmentsFolder, func(name string) {
		if env, err := r.environment(name); err == nil {
			all = append(all, layers(Layer{attrs.EnvironmentDefault, env.defaults}, Layer{attrs.EnvironmentOverride, env.overrides})...)
		}
	})
	each(nodesFolder, func(name string) {
		if n, err := r.nodeFile(name); err == nil {
			all = append(all, n.layers...)
		}
	})
	each(stagesFolder, func(name string) {
		if f, err := r.find("stage", stagesFolder, name); err == nil {
			all = append(all, layers(Layer{attrs.JSON, f.root.Fields["attributes"]})...)
		}
	})
	for _, name := range jsonFiles {
		if n, err := r.readJSONAttributes(name); err == nil {
			all = append(all, n.layers...)
		}
	}
	return all
}
