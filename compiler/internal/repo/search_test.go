package repo

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"agentd/compiler/internal/world"
	"agentd/converger/value"
)

func fleet(t *testing.T) *Repo {
	return open(t, files{
		"roles/web.json":         `{"run_list": ["role[base]", "recipe[a]"], "default_attributes": {"app": {"port": 80, "tls": true}}}`,
		"roles/base.json":        `{"run_list": ["b::users"]}`,
		"environments/prod.json": `{"override_attributes": {"app": {"port": 443}}}`,
		"nodes/web1.json": `{"chef_environment": "prod", "run_list": ["role[web]"], "normal": {"tags": ["blue", "eu west"]},
			"automatic": {"ipaddress": "10.0.0.1", "roles": ["stale"], "kernel": {"name": "Linux"}, "virtualization": {"role": "base"}}}`,
		"nodes/web2.yaml":          "run_list:\n- role[web]\nipaddress: 10.0.1.2",
		"nodes/db.yaml":            "run_list:\n- role[base]\n- c\ndisks: [{path: /srv}]",
		"data_bags/users/al.json":  `{"id": "al", "groups": ["ops", "dev"]}`,
		"data_bags/users/bob.json": `{"id": "bob", "groups": ["dev"], "action": "remove"}`,
	})
}

func searchIn(r *Repo, index, query string) ([]any, error) {
	return r.Results(Request{Index: index, Query: query}, func(_ string, _ world.Input, read func() (any, error)) (any, error) { return read() })
}

func found(r *Repo, index, query, key string) ([]string, error) {
	results, err := searchIn(r, index, query)
	var names []string
	for _, result := range results {
		names = append(names, result.(map[string]any)[key].(string))
	}
	return names, err
}

func TestSearchNodes(t *testing.T) {
	r := fleet(t)
	for query, want := range map[string]string{
		"": "db web1 web2", "*:*": "db web1 web2", "name:web?": "web1 web2", "name:web": "", "name:Linux": "",
		"role:web": "web1 web2", "role:base": "db", "roles:base": "db web1 web2", "roles:stale": "",
		"recipe:a": "", "recipe:c": "db", "recipes:a": "web1 web2", `recipes:a\:\:default`: "web1 web2", "recipes:b::users": "db web1 web2",
		`run_list:role\[web\]`: "web1 web2", `run_list:"recipe[c]"`: "db",
		"chef_environment:_default": "db web2", "tags:blue": "web1", `tags:"eu west"`: "web1", "tags:*": "web1",
		"app_port:443": "web1", "port:80": "web2", "app_tls:true": "web1 web2", "app:*": "web1 web2", "app_*:443": "web1",
		"kernel_name:Linux": "web1", "ipaddress:10.0.0.*": "web1", `disks_path:\/srv`: "db", `name:web\*`: "",
		"role:web AND chef_environment:prod": "web1", "name:db || name:web2": "db web2", "NOT role:web": "db",
		"role:web NOT name:web1": "web2", "role:web && !name:web1": "web2", "name:(db OR web1)": "db web1",
		"(name:db OR name:web1) AND NOT (tags:blue)": "db", "NOTE:x": "",
	} {
		if names, err := found(r, "node", query, "name"); err != nil || strings.Join(names, " ") != want {
			t.Errorf("%s finds %v, %v; want %s", query, names, err, want)
		}
	}
	results, err := searchIn(r, "node", "name:web2")
	wantTexts(t, []string{value.Show(results)}, err, `[{"app": {"port": 80, "tls": true}, "chef_environment": "_default", "ipaddress": "10.0.1.2", `+
		`"name": "web2", "recipes": ["b::users", "a::default"], "roles": ["web", "base"], "run_list": ["role[web]"], "tags": []}]`)
}

func TestSearchOtherIndexes(t *testing.T) {
	r := fleet(t)
	names, err := found(r, "users", "groups:dev NOT action:remove", "id")
	wantTexts(t, names, err, "al")
	names, err = found(r, "role", "default_attributes_app_port:80", "name")
	wantTexts(t, names, err, "web")
	names, err = found(r, "environment", "*:*", "name")
	wantTexts(t, names, err, "prod")
	_, err = searchIn(r, "nodes", "*:*")
	wantError(t, err, `search reads "node"`)
}

func TestUnsupportedQueriesAreRefused(t *testing.T) {
	r := fleet(t)
	for query, want := range map[string]string{
		"web": "names no field", "role:": "missing", "role: web": "missing", "a:b c:d": "AND or OR", "a:b and c:d": "in capitals",
		"a:b AND c:d OR e:f": "add parentheses", "a:b OR c:d NOT e:f": "add parentheses", "a:b AND": "term is missing", "()": "term is missing",
		"(a:b": "never closed", "a:b)": "has no (", `a:"b`: "never closed", "a:(b OR c:d)": "colon",
		"port:[1 TO 9]": "not supported", "name:web~": "not supported", "a:b^2": "not supported", "-a:b": "not supported",
		"port:>80": "not supported", "name:/w.b/": "not supported", "role:'web'": "not supported", "a:b&&c:d": "not supported",
		strings.Repeat("(", 500): "100 deep", strings.Repeat("a:* OR ", 200_000): "longer than 1 MiB",
	} {
		_, err := searchIn(r, "node", query)
		wantError(t, err, want)
	}
}

func TestNarrowingFindsWhatTryingEveryRecordDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	one := func(of ...string) string { return of[random.IntN(len(of))] }
	word := func() string { return one("a", "ab", "abc", "b", "ba", "é") }
	files := fstest.MapFS{}
	for i := range 30 {
		files[fmt.Sprintf("nodes/n%d.yaml", i)] = &fstest.MapFile{Data: fmt.Appendf(nil, "x: %s\ny: [%s, %s]\n", word(), word(), word())}
		if i%3 == 0 {
			files[fmt.Sprintf("facts/n%d.json", i)] = &fstest.MapFile{Data: fmt.Appendf(nil, `{"x": %q, "z": %q}`, word(), word())}
		}
	}
	r := Open("", nil)
	r.files = files
	var generate func(depth int) string
	generate = func(depth int) string {
		if depth == 0 || random.IntN(3) == 0 {
			return one("x", "y", "z", "name") + ":" + one(word(), word(), word()+"*", "?b", "*", "n1", "n1*", `"ab"`)
		}
		return one("", "", "NOT ") + "(" + generate(depth-1) + one(" AND ", " OR ") + generate(depth-1) + ")"
	}
	for range 500 {
		text := generate(3)
		got, err := r.matching("node", text)
		q, _ := parseQuery(text)
		var want []*record
		for i := range r.indexes["node"].records {
			if rec := &r.indexes["node"].records[i]; q.matches(r.fieldsOf(rec, &err)) {
				want = append(want, rec)
			}
		}
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("%s finds %d nodes (%v), want %d", text, len(got), err, len(want))
		}
	}
	if sorted := len(r.indexes["node"].postings); sorted != 4 {
		t.Errorf("%d fields were sorted, want 4", sorted)
	}
}
