package agent_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentd/converger/event"
)

// crowd writes a repo in which each file holds one attribute of many, and with shared a common one too.
func crowd(t testing.TB, root string, files, attributes, version int, shared bool) {
	t.Helper()
	members := []string{fmt.Sprintf(`"all": "%d"`, version)}
	for i := range attributes {
		members = append(members, fmt.Sprintf(`"a%d": "%d"`, i, version))
	}
	content := fmt.Sprintf(`node.app["a" + string(i %% %d)]`, attributes)
	if shared {
		content += " + node.app.all"
	}
	write(t, filepath.Join(root, "node.json"), `{"app": {`+strings.Join(members, ",\n")+`}}`)
	write(t, filepath.Join(root, "roles/web.json"), `{"name": "web", "run_list": ["app"]}`)
	write(t, filepath.Join(root, "environments/live.json"), `{"name": "live"}`)
	write(t, filepath.Join(root, recipeFile), fmt.Sprintf(`for i := 0; i < %d; i++ { file(%q + string(i), {content: %s}) }`, files, root+"/out", content))
}

// changeCrowd returns how many answers are exact.
func changeCrowd(t testing.TB, root string, files, attributes, version int, shared bool) (exact int) {
	t.Helper()
	crowd(t, root, files, attributes, version, shared)
	causes := converge(t, root)
	for i := range files {
		want := []string{fmt.Sprint("attribute:app.a", i%attributes)}
		if shared {
			want = append(want, "attribute:app.all")
		}
		if got, certain := spelled(causes[fmt.Sprint(root, "/out", i)]); certain && slices.Equal(got, want) {
			exact++
		}
	}
	return exact
}

func TestManyChangesAtOnce(t *testing.T) {
	root := t.TempDir()
	crowd(t, root, 200, 200, 0, true)
	converge(t, root)
	if exact := changeCrowd(t, root, 200, 200, 1, true); exact != 200 {
		t.Errorf("%d of 200 answers are exact", exact)
	}
}

// layouts are ways for a template to print the attributes m[k] of its keys. Every one of those alters the result.
var layouts = []string{
	"{% for k in keys %}{{ k }} = {{ node.m[k] }}\n{% endfor %}",
	"{% for k in keys %}{{ node.m[k] }},{% endfor %}",
	"{% for k in keys %}{{ node.m[k] }}{% endfor %}",
	"{% for k in keys %}{% if node.m[k] % 2 %}allow {{ k }}\n{% endif %}{% endfor %}",
	"{% for k in keys %}[{{ k }}]\n{% for i in range(node.m[k] % 2 + 1) %}item\n{% endfor %}{% endfor %}",
	"{% for k in keys %}{{ k }} {{ node.m[k] }}\n{% endfor %}{{ keys | map('extract', node.m) | sum }}",
	"{{ keys | map('extract', node.m) | sort | join('\\n') }}",
	"{{ keys | map('extract', node.m) | join(' ') | hash('sha1') }}",
}

// Each of several files prints its own share of many attributes, most of which change.
func TestManyCausesOfOneFileAreExact(t *testing.T) {
	for seed := range uint64(*repos / 4) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { checkManyCauses(t, seed) })
	}
}

func checkManyCauses(t *testing.T, seed uint64) {
	random, root := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
	crowd(t, root, 0, 0, 0, false)
	before, after := make([]string, 5+random.IntN(60)), []string{}
	for i := range before {
		// Half of the repos have only the values 0 and 1, so that no word of a file tells its attribute.
		old := random.IntN(2) + 2*i*int(seed%2)
		before[i] = fmt.Sprintf(`"k%d": %d`, i, old)
		after = append(after, fmt.Sprintf(`"k%d": %d`, i, old^min(1, random.IntN(5))))
	}
	recipe, want := "", map[string][]string{}
	for n, layout := range layouts {
		// In a sorted list of 0 and 1, two changes can cancel out.
		if seed%2 == 0 && strings.Contains(layout, "sort") {
			continue
		}
		path, keys := fmt.Sprint(root, "/out", n), []string{}
		for _, i := range random.Perm(len(before))[:1+random.IntN(1+random.IntN(len(before)))] {
			if keys = append(keys, fmt.Sprintf(`"k%d"`, i)); before[i] != after[i] {
				want[path] = append(want[path], fmt.Sprint("attribute:m.k", i))
			}
		}
		write(t, fmt.Sprintf("%s/cookbooks/app/templates/%d.j2", root, n), layout)
		recipe += fmt.Sprintf("template(%q, {source: \"%d.j2\", variables: {keys: [%s]}})\n", path, n, strings.Join(keys, ", "))
	}
	write(t, filepath.Join(root, recipeFile), recipe)
	var causes map[string][]event.Cause
	for _, members := range [][]string{before, after} {
		write(t, filepath.Join(root, "node.json"), `{"m": {`+strings.Join(members, ",\n")+`}}`)
		causes = converge(t, root)
	}
	for path, names := range want {
		if got, certain := spelled(causes[path]); !certain || !slices.Equal(got, slices.Sorted(slices.Values(names))) {
			t.Errorf("%s: got %v (certain: %t), want %v", filepath.Base(path), got, certain, names)
		}
	}
}

// BenchmarkManyChanges changes 1,000 attributes among 10,000 files.
func BenchmarkManyChanges(b *testing.B) {
	for _, shared := range []bool{false, true} {
		b.Run(fmt.Sprint("shared=", shared), func(b *testing.B) {
			root := b.TempDir()
			crowd(b, root, 10000, 1000, 0, shared)
			converge(b, root)
			for version := 1; b.Loop(); version++ {
				b.ReportMetric(float64(changeCrowd(b, root, 10000, 1000, version, shared)), "exact")
			}
		})
	}
}
