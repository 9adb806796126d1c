package main

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var itamaeCases = flag.Int("itamae-cases", 1, "how many generated repos to run through itamae and through their import")

// In these forms, «P» is a path of the statement's own, «N» a number, «M» a mode or nothing, and «L» a link to a handler or nothing.
var (
	itamaeResources = []string{
		"file «P» do\ncontent \"#{node[:app][:port]} #{node.app.tags} #{node[:app].keys} «N»\\n\"\n«M»\n«L»\nend",
		"file «P» do\n«M»\n«L»\nend",
		"directory «P» + '/a/b' do\n«M»\n«L»\nend",
		"link «P» do\nto 'there«N»'\n«L»\nend",
		"template «P» do\nsource File.expand_path('page.erb', ROOT)\nvariables(n: «N», list: %w[a b])\n«M»\n«L»\nend",
		"directory «P»\nremote_file \"#{«P»}/plain\" do\n«M»\n«L»\nend",
		"name = 'conf'\ndirectory «P»\ntemplate \"#{«P»}/#{name}\" do\n«M»\n«L»\nend",
		"execute \"echo seed > #{«P»}\" do\nnot_if \"test -e #{«P»}\"\nend\nfile «P» do\naction :edit\nblock { |text| text.sub!(/^seed$/, 'grown «N»') }\n«L»\nend",
		"execute 'echo always «N» >> trace' do\ncwd node[:out]\n«L»\nend",
		"execute \"echo once «N» >> #{node[:out]}/trace; touch #{«P»}\" do\nnot_if 'false'\nnot_if \"test -e #{«P»}\"\n«L»\nend",
		"execute \"echo #{run_command('echo «N»; exit 3', error: false).exit_status} >> #{node[:out]}/trace\" do\nonly_if 'test «N» -gt 4'\n«L»\nend",
		"note «P»", "note «P» do\ntext nil\nend", "note «P» do\ntext 'given «N»'\naction :skip\nend",
	}
	itamaeStatements = []string{
		"node.reverse_merge!(app: {port: «N», k«N»: {deep: true}, tags: ['late']})", "node[:app][:port] = «N»", "node[:app][:k«N»] ||= {deep: false}",
		"node.merge!(app: {tags: [«N»]})", "include_recipe '«R»'", "include_cookbook 'one'", "include_cookbook 'two'",
	}
	itamaeFixed = map[string]string{
		"lib/helper.rb": "ROOT = File.expand_path('../..', __FILE__)\nclass Itamae::Recipe::EvalContext\ndef include_cookbook(name)\n" +
			"include_recipe File.join(ROOT, 'cookbooks', name)\nend\nend\n",
		"lib/note.rb": "define :note, text: 'default' do\ntext = \"#{params[:text]} #{params.action}\"\nfile params[:name] do\ncontent text\n" +
			"notifies :run, 'execute[h2]'\nend\nend\n",
		"page.erb": "<%= @n %> <%= node.app.port %>\n<% @list.each do |x| -%>\n  <%= x %>\n<% end %>\n",
	}
)

func generateItamaeRepo(seed int) map[string]string {
	random, files, count := rand.New(rand.NewPCG(uint64(seed), 1)), maps.Clone(itamaeFixed), 0
	pick := func(forms ...string) string { return forms[random.IntN(len(forms))] }
	for _, name := range []string{"main.rb", "cookbooks/one/default.rb", "cookbooks/two.rb"} {
		folder, text := filepath.Dir(name), ""
		files[folder+"/files/plain"], files[folder+"/templates/conf.erb"] = name, name+" <%= node[:app][:tags].join(',') %>\n"
		back, _ := filepath.Rel(folder, "cookbooks/two")
		for range 7 {
			count++
			link := fmt.Sprintf("notifies :run, 'execute[h%d]'%s", random.IntN(3), pick("", ", :delayed", ", :immediately"))
			text += strings.NewReplacer(
				"«P»", fmt.Sprintf("File.join(node[:out], 'p%d')", count), "«N»", fmt.Sprint(random.IntN(10)), "«R»", back,
				"«M»", pick("", "mode '750'", "mode '0644'"), "«L»", pick("", link, link),
			).Replace(pick(pick(itamaeStatements...), pick(itamaeResources...), pick(itamaeResources...))) + "\n"
		}
		files[name] = text
	}
	files["main.rb"] = "include_recipe 'lib/helper'\ninclude_recipe 'lib/note.rb'\nnode.reverse_merge!(app: {tags: %w[x], port: 1})\n" +
		files["main.rb"] + "include_cookbook 'one'\ninclude_cookbook 'two'\n"
	for i, link := range []string{"notifies :run, 'execute[h1]'", "", ""} {
		files["main.rb"] += fmt.Sprintf("execute 'h%d' do\ncommand 'echo h%[1]d >> trace'\ncwd node[:out]\naction :nothing\n%s\nend\n", i, link)
	}
	return files
}

// describeTree gives each file's name, mode and content, and each link's target.
func describeTree(t *testing.T, folder string) string {
	var text strings.Builder
	err := filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		// Each of these fails for the other kinds of file.
		content, _ := os.ReadFile(name)
		link, _ := os.Readlink(name)
		fmt.Fprintf(&text, "%s %s %q %s\n", strings.TrimPrefix(name, folder), info.Mode(), content, link)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// writeItamaeCase writes the files, and returns the recipes among them as one text to show with a failure.
func writeItamaeCase(t *testing.T, folder string, files map[string]string) string {
	var recipes strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := os.MkdirAll(filepath.Join(folder, filepath.Dir(name)), 0o777); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(filepath.Join(folder, name), []byte(files[name]), 0o666); err != nil {
			t.Fatal(err)
		}
		if strings.HasSuffix(name, ".rb") {
			fmt.Fprintf(&recipes, "-- %s --\n%s", name, files[name])
		}
	}
	return recipes.String()
}

func TestImportAgreesWithItamae(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("itamae"); err != nil {
		t.Skip("there is no itamae")
	}
	for seed := range *itamaeCases {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			folder, files := t.TempDir(), map[string]string{}
			for name, text := range generateItamaeRepo(seed) {
				files[filepath.Join("src", name)] = text
			}
			for _, side := range []string{"theirs", "ours"} {
				files[side+".json"], files[side+"/trace"] = fmt.Sprintf(`{"out": %q, "app": {"own": 0, "port": 80}}`, filepath.Join(folder, side)), ""
			}
			recipes := writeItamaeCase(t, folder, files)
			run := func(program string, args ...string) {
				cmd := exec.CommandContext(t.Context(), program, args...)
				cmd.Dir, cmd.Env = folder, append(os.Environ(), "AGENTD_STATE_DIR="+folder+"/state")
				if output, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("%s %s: %v\n%s\n%s", program, args[0], err, output, recipes)
				}
			}
			run("agent", "import", "itamae", "src", "repo")
			for _, which := range []string{"first", "second"} {
				run("itamae", "local", "--tmp-dir", folder+"/tmp", "-j", "theirs.json", "src/main.rb")
				run("agent", "run", "--once", "-j", "ours.json", "repo/main.tengo")
				if want, got := describeTree(t, folder+"/theirs"), describeTree(t, folder+"/ours"); got != want {
					t.Fatalf("after the %s run, itamae has\n%s\nbut we have\n%s\n%s", which, want, got, recipes)
				}
			}
		})
	}
}
