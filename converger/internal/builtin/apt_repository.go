package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/packages"
	"agentd/converger/resource"
	"agentd/converger/value"
)

var aptRepositoryType = resource.Define[aptRepository](resource.Type{
	Name:        "apt_repository",
	Description: "A source in /etc/apt/sources.list.d, with a keyring of its own. On a host without apt it does nothing.",
	Example:     `apt_repository("nginx", {uri: "https://nginx.org/packages/debian", components: ["nginx"], key: "https://nginx.org/keys/nginx_signing.key"})`,
	Actions: []resource.Action{
		{Name: "add", Description: "Write the source and its keyring, and fetch its lists."},
		{Name: packages.Remove, Description: "Delete the source and its keyring."},
	},
})

type aptRepository struct {
	Name         nonEmpty  `prop:"repo_name,name" doc:"Names the source's file and its keyring."`
	URI          aptWord   `prop:"uri" doc:"Where the repository is, or ppa:OWNER/NAME. Needed to add."`
	Distribution aptWord   `prop:"distribution" doc:"The suite; by default the host's codename. For a flat repository, a path that ends in /."`
	Components   []aptWord `prop:"components" doc:"Such as main, which is the default for a PPA. A flat repository has none."`
	Arch         aptWord   `prop:"arch" doc:"Use only these architectures, separated by commas."`
	Trusted      bool      `prop:"trusted" default:"false" doc:"Use the repository even if it is not signed."`
	DebSrc       bool      `prop:"deb_src" default:"false" doc:"Add its source packages too."`
	Options      []aptWord `prop:"options" doc:"More options of the source, each as name=value."`
	SignedBy     signedBy  `prop:"signed_by,trim" default:"true" doc:"With true, key is trusted for this repository alone. Or else the path of a keyring that is there already."`
	CacheRebuild bool      `prop:"cache_rebuild" default:"true" doc:"Fetch the repository's lists when it or its keys change."`
	aptKeys
}

// aptWord is one word of a line in sources.list.
type aptWord string

func (*aptWord) Kind() string { return "string" }

func (w *aptWord) Set(v any) error {
	var text nonEmpty
	if err := text.Set(v); err != nil {
		return err
	}
	if *w = aptWord(text); strings.ContainsFunc(string(text), func(r rune) bool { return r <= ' ' || r == '#' || r == '"' }) ||
		text[0] == '[' || strings.Count(string(text), "[") != strings.Count(string(text), "]") {
		return fmt.Errorf("must be one word without #, quotes or stray brackets, not %q; give several as a list", text)
	}
	return nil
}

type signedBy struct {
	own  bool
	path aptWord
}

func (*signedBy) Kind() string { return "bool or path" }

func (s *signedBy) Set(v any) (err error) {
	if text, ok := value.String(v); ok && filepath.IsAbs(text) {
		return s.path.Set(v)
	} else if s.own, ok = v.(bool); !ok {
		return resource.Mismatch("true, false or an absolute path", v)
	}
	return nil
}

func (r *aptRepository) Validate() error {
	switch {
	case len(r.Keys) > 0 && !r.SignedBy.own:
		return errors.New("key is only ever trusted for its own repository; leave out signed_by, or else key")
	case r.URI != "" && !strings.Contains(string(r.URI), ":"):
		return fmt.Errorf("uri must have a scheme such as https: or file:, which %q lacks", r.URI)
	case slices.ContainsFunc(r.Options, func(o aptWord) bool { return strings.Index(string(o), "=") < 1 }):
		return errors.New("each of options must read name=value")
	}
	return cmp.Or(checkRepoName("repo_name", r.Name), r.validate())
}

func (r *aptRepository) listPath() string {
	return "/etc/apt/sources.list.d/" + string(r.Name) + ".list"
}
func (r *aptRepository) keyringPath() string { return "/etc/apt/keyrings/" + string(r.Name) + ".gpg" }

func hostCodename(h *host.Host) (string, error) {
	text, err := h.System.ReadFile("/etc/os-release")
	for line := range strings.Lines(string(text)) {
		if name, found := strings.CutPrefix(line, "VERSION_CODENAME="); found {
			return strings.Trim(name, "\"'\n"), nil
		}
	}
	return "", cmp.Or(err, errors.New("/etc/os-release has no VERSION_CODENAME; give distribution"))
}

// address is uri, with a PPA spelled out.
func (r *aptRepository) address() string {
	if ppa, is := strings.CutPrefix(string(r.URI), "ppa:"); is {
		return "https://ppa.launchpadcontent.net/" + ppa + "/ubuntu"
	}
	return string(r.URI)
}

func (r *aptRepository) list(ctx *resource.Context) (_ *sourceFile, err error) {
	uri, suite, components := r.address(), string(r.Distribution), plainTexts(r.Components)
	if strings.HasPrefix(string(r.URI), "ppa:") && components == nil {
		components = []string{"main"}
	}
	if suite == "" {
		if suite, err = hostCodename(ctx.Host.OrLocal()); err != nil {
			return nil, err
		}
	}
	// One malformed line would make every later call of apt fail.
	if uri == "" {
		return nil, errors.New("uri is not given; say where the repository is")
	} else if flat := strings.HasSuffix(suite, "/"); flat == (components != nil) {
		return nil, errors.New(`give components, such as ["main"], or for a flat repository only a distribution that ends in /`)
	}
	var options []string
	if r.Arch != "" {
		options = append(options, "arch="+string(r.Arch))
	}
	if r.Trusted {
		options = append(options, "trusted=yes")
	}
	if len(r.Keys) > 0 || r.SignedBy.path != "" {
		options = append(options, "signed-by="+cmp.Or(string(r.SignedBy.path), r.keyringPath()))
	}
	line := strings.Join(append([]string{uri, suite}, components...), " ") + "\n"
	if options = append(options, plainTexts(r.Options)...); options != nil {
		line = "[" + strings.Join(options, " ") + "] " + line
	}
	content := "deb " + line
	if r.DebSrc {
		content += "deb-src " + line
	}
	return newSourceFile(packages.DpkgDatabase, r.listPath(), content), nil
}

func (r *aptRepository) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	if action == packages.Remove || !packages.HasApt(ctx.Host.OrLocal()) {
		return wantKind(host.Absent), nil
	}
	list, err := r.list(ctx)
	if err != nil {
		return nil, err
	}
	wants, err := list.Wants(ctx, actionCreate)
	if err != nil || len(r.Keys) == 0 {
		return wants, err
	}
	origin, err := r.origin(ctx)
	return append(wants, resource.Want{Property: "keyring type", Value: string(host.File)}, resource.Want{Property: "=key", Value: origin}), err
}

func (r *aptRepository) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	if !packages.HasApt(ctx.Host) {
		return nil, nil
	} else if action != packages.Remove {
		return r.planAdd(ctx)
	}
	steps, err := newSourceFile(packages.DpkgDatabase, r.listPath(), "").Plan(ctx, actionDelete)
	if err != nil || !r.SignedBy.own {
		return steps, err
	}
	keyring, err := planKeyring(ctx, r.keyringPath(), "", actionDelete)
	if users := r.othersNaming(ctx, r.keyringPath()); len(keyring) > 0 && users != "" {
		warnf(ctx, "%s stays, because the source at %s is signed by it too", r.keyringPath(), users)
		keyring = nil
	}
	return append(steps, keyring...), err
}

// planAdd ends by writing a receipt of where the keyring came from, and for which source the lists
// were fetched. So keys are not downloaded in every run, and a failed fetch is tried again.
func (r *aptRepository) planAdd(ctx *resource.Context) (steps []resource.Step, err error) {
	list, err := r.list(ctx)
	if err != nil {
		return nil, err
	}
	receiptPath := filepath.Join(ctx.StateDir, "apt", string(r.Name))
	old, err := readKeyFile(ctx.Host, receiptPath)
	if err != nil {
		return nil, err
	}
	var keys string
	if len(r.Keys) > 0 {
		if steps, keys, err = r.planKeys(ctx, r.keyringPath(), old); err != nil {
			return nil, err
		}
		r.warnOfSharedKeyring(ctx, steps)
	}
	more, err := list.Plan(ctx, actionCreate)
	if err != nil {
		return nil, err
	}
	// A source that no other file lists has nothing to clash with, which spares most runs a call of apt.
	if steps = r.whole(ctx).guard(ctx, append(steps, more...)); len(steps) == 0 && r.othersNaming(ctx, r.address()) != "" {
		r.whole(ctx).review(ctx, aptSources.paths())
	}
	receipt := newSourceFile("", receiptPath, keys+host.Text(*list.Content).Digest+"\n")
	if len(steps) == 0 && old == *receipt.Content {
		return nil, nil
	}
	record, err := receipt.Plan(ctx, actionCreate)
	last := resource.Step{Apply: func() error { return r.fetchLists(ctx, receipt) }, Pretend: func() {
		packages.PretendNewSources(ctx.Host, packages.DpkgDatabase)
		for _, step := range record {
			step.Pretend()
		}
	}}
	if r.CacheRebuild {
		last.Changes = []event.Change{{Property: "package lists", To: "fetched"}}
	}
	return append(steps, last), err
}

// fetchLists asks only this source, so that another one that is down does not fail it.
func (r *aptRepository) fetchLists(ctx *resource.Context, receipt *sourceFile) error {
	if r.CacheRebuild {
		if err := newSourceFile("", string(receipt.Path), "").write(ctx); err != nil {
			return err
		}
		only := []string{"--no-list-cleanup", "-o", "Dir::Etc::SourceList=" + r.listPath(), "-o", "Dir::Etc::SourceParts=/dev/null"}
		if err := packages.UpdateApt(packages.Call{Context: ctx, Options: only}); err != nil {
			return err
		}
	}
	return receipt.write(ctx)
}
