package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"

	"agentd/converger/command"
	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/packages"
	"agentd/converger/resource"
	"agentd/converger/value"
)

var yumRepositoryType = resource.Define[yumRepository](resource.Type{
	Name:        "yum_repository",
	Description: "A repository of dnf. On a host without dnf it does nothing.",
	Example:     `yum_repository("nginx", {baseurl: "https://nginx.org/packages/rhel/9/$basearch/", gpgkey: "https://nginx.org/keys/nginx_signing.key"})`,
	Actions: []resource.Action{
		{Name: actionCreate, Description: "Write the repository's file, and fetch its metadata if that changed it."},
		{Name: actionDelete, Description: "Delete the file."},
		{Name: actionMakeCache, Description: "Fetch the metadata.", Imperative: true},
		{Name: "add", Description: "The same as create."},
		{Name: packages.Remove, Description: "The same as delete."},
	},
})

const actionMakeCache = "makecache"

type yumRepository struct {
	ID          nonEmpty   `prop:"repositoryid,name" doc:"The repository's ID, which also names its file."`
	Description sourceLine `prop:"description" default:"Yum Repository" doc:"The name that dnf shows."`
	yumSettings
	Options       map[string]sourceLine `prop:"options" doc:"Further settings, by their names in dnf.conf."`
	Folder        nonEmpty              `prop:"reposdir,trim" default:"/etc/yum.repos.d" doc:"The folder of the file."`
	Mode          resource.Mode         `prop:"mode" default:"0644" doc:"The file's permission bits."`
	MakeCache     bool                  `prop:"make_cache" default:"true" doc:"Fetch the metadata when the file changes."`
	CleanMetadata bool                  `prop:"clean_metadata" doc:"Accepted for recipes that come from Chef. make_cache always fetches the metadata anew."`
}

// yumSettings are written in this order, each under its ini tag or else its own name.
type yumSettings struct {
	Baseurl              []sourceLine `prop:"baseurl,alias=url" doc:"The URLs of the repository."`
	Mirrorlist           sourceLine   `prop:"mirrorlist" doc:"The URL of a list of mirrors."`
	Metalink             sourceLine   `prop:"metalink" doc:"The URL of a metalink file."`
	Enabled              *bool        `prop:"enabled" default:"true" doc:"Whether dnf uses it."`
	Gpgcheck             *bool        `prop:"gpgcheck" default:"true" doc:"Check the packages' signatures."`
	Gpgkey               []sourceLine `prop:"gpgkey,alias=keyurl" doc:"The URLs of the signing keys."`
	RepoGpgcheck         *bool        `prop:"repo_gpgcheck" doc:"Check the metadata's signature."`
	Exclude              sourceLine   `prop:"exclude" doc:"Packages to hide, separated by spaces."`
	Includepkgs          sourceLine   `prop:"includepkgs" doc:"The only packages to show."`
	Priority             sourceLine   `prop:"priority" doc:"From 1, which wins, to 99."`
	Cost                 sourceLine   `prop:"cost" doc:"The lower wins among equal packages."`
	Enablegroups         *bool        `prop:"enablegroups" doc:"Allow package groups."`
	FastestmirrorEnabled *bool        `prop:"fastestmirror_enabled" ini:"fastestmirror" doc:"Prefer the fastest mirror."`
	MetadataExpire       sourceLine   `prop:"metadata_expire" doc:"How long metadata stays good, such as 6h."`
	MaxRetries           sourceLine   `prop:"max_retries" ini:"retries" doc:"How often to try a download."`
	Timeout              sourceLine   `prop:"timeout" doc:"Seconds to wait for a connection."`
	Throttle             sourceLine   `prop:"throttle" doc:"The most bandwidth to use."`
	SkipIfUnavailable    *bool        `prop:"skip_if_unavailable" doc:"Go on without it when it cannot be reached."`
	Proxy                sourceLine   `prop:"proxy" doc:"The proxy's URL."`
	ProxyUsername        sourceLine   `prop:"proxy_username" doc:"The user for the proxy."`
	ProxyPassword        sourceLine   `prop:"proxy_password,sensitive" doc:"The password for the proxy."`
	Username             sourceLine   `prop:"username" doc:"The user for the repository."`
	Password             sourceLine   `prop:"password,sensitive" doc:"The password for the repository. Set mode too."`
	Sslverify            *bool        `prop:"sslverify" doc:"Check the server's certificate."`
	Sslcacert            sourceLine   `prop:"sslcacert,trim" doc:"The file of certificate authorities."`
	Sslclientcert        sourceLine   `prop:"sslclientcert,trim" doc:"The client's certificate file."`
	Sslclientkey         sourceLine   `prop:"sslclientkey,trim" doc:"The client's key file."`
	Failovermethod       sourceLine   `prop:"failovermethod" doc:"Written for yum 3; dnf does not use it."`
	HTTPCaching          sourceLine   `prop:"http_caching" doc:"Written for yum 3; dnf does not use it."`
	Keepalive            *bool        `prop:"keepalive" doc:"Written for yum 3; dnf does not use it."`
	MirrorlistExpire     sourceLine   `prop:"mirrorlist_expire" doc:"Written for yum 3; dnf does not use it."`
	ReportInstanceid     *bool        `prop:"report_instanceid" doc:"For Amazon Linux's repositories."`
}

func (r *yumRepository) Validate() error {
	for _, name := range value.Keys(r.Options) {
		if name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
			return fmt.Errorf("options has the key %q, which is not the name of a setting; see dnf.conf(5)", name)
		}
	}
	if r.ID == "main" {
		return errors.New("dnf keeps the ID main for its own settings; choose another repositoryid")
	}
	return checkRepoName("repositoryid", nonEmpty(strings.ReplaceAll(string(r.ID), ":", "_")))
}

func (r *yumRepository) content() string {
	lines := []string{"[" + string(r.ID) + "]", "name=" + string(r.Description)}
	for field, given := range reflect.ValueOf(r.yumSettings).Fields() {
		if given.IsZero() {
			continue
		}
		name, _, _ := strings.Cut(cmp.Or(field.Tag.Get("ini"), field.Tag.Get("prop")), ",")
		var text string
		switch given := given.Interface().(type) {
		case sourceLine:
			text = string(given)
		case []sourceLine:
			text = strings.Join(plainTexts(given), " ")
		case *bool:
			text = map[bool]string{false: "0", true: "1"}[*given]
		}
		lines = append(lines, name+"="+text)
	}
	for _, name := range value.Keys(r.Options) {
		lines = append(lines, name+"="+string(r.Options[name]))
	}
	return strings.Join(lines, "\n") + "\n"
}

func (r *yumRepository) file(action string) (*sourceFile, string) {
	f := newSourceFile(packages.RPMDatabase, filepath.Join(string(r.Folder), string(r.ID)+".repo"), r.content())
	f.Mode = &r.Mode
	if action == actionDelete || action == packages.Remove {
		return f, actionDelete
	}
	return f, actionCreate
}

func (r *yumRepository) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	if action == actionMakeCache {
		return nil, nil
	}
	f, action := r.file(action)
	return f.Wants(ctx, action)
}

func (r *yumRepository) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	if !packages.HasDnf(ctx.Host) {
		return nil, nil
	} else if action == actionMakeCache {
		return []resource.Step{r.makeCache(ctx)}, nil
	}
	f, action := r.file(action)
	if action == actionCreate && len(r.Baseurl) == 0 && r.Mirrorlist == "" && r.Metalink == "" {
		return nil, errors.New("the repository has no address; give baseurl, mirrorlist or metalink")
	}
	steps, err := f.Plan(ctx, action)
	if err != nil {
		return nil, err
	}
	steps = r.checkOtherFiles(ctx, string(f.Path), action, steps)
	if action != actionCreate || !r.MakeCache || !*r.Enabled {
		return steps, nil
	}
	fetch := r.makeCache(ctx)
	return followUp{file: string(f.Path), step: fetch, retry: fetch.Changes[0]}.after(ctx, steps)
}

// checkOtherFiles looks for the ID in other files. dnf 4 then uses the first that it reads. Whether the
// host's dnf refuses to work instead is left for it to say.
func (r *yumRepository) checkOtherFiles(ctx *resource.Context, own, action string, steps []resource.Step) []resource.Step {
	set := fragmentSet{
		first: []string{"/etc/dnf/dnf.conf"}, folders: []string{filepath.Dir(own)}, reads: hasExtension(".repo"),
		compare: func(a, b string) int {
			return cmp.Compare(strings.TrimSuffix(a, ".repo"), strings.TrimSuffix(b, ".repo"))
		},
		parse: func(lines []fragmentLine) (sections []fragmentSetting) {
			for _, line := range lines {
				if header, _, closed := strings.Cut(line.text, "]"); closed && strings.HasPrefix(header, "[") {
					sections = append(sections, fragmentSetting{fragmentLine: line, key: header[1:]})
				}
			}
			return sections
		},
	}
	rivals := set.others(ctx.Host, own, func(o fragmentSetting) bool { return o.key == string(r.ID) })
	for _, rival := range rivals {
		switch {
		case action == actionDelete:
			warnf(ctx, "dnf still has the repository %s, from %s; remove it there too", r.ID, rival.at())
		case set.isAfter(rival, own):
			warnf(ctx, "%s overrides %s, which also defines the repository %s; remove it there, or choose another repositoryid", own, rival.at(), r.ID)
		default:
			warnf(ctx, "%s also defines the repository %s, and wins over %s; remove it there, or choose another repositoryid", rival.at(), r.ID, own)
		}
	}
	if len(rivals) == 0 || action == actionDelete {
		return steps
	}
	return wholeCheck{
		program: "dnf",
		command: host.Tool("dnf", "-q", "--setopt=reposdir="+string(r.Folder), "repolist"),
		faults: func(result command.Result) []string {
			return linesWhere(result, func(string) bool { return result.Status != 0 })
		},
		remedy: func() string { return "define each repository in one file only" },
	}.guard(ctx, steps)
}

func (r *yumRepository) makeCache(ctx *resource.Context) resource.Step {
	id := string(r.ID)
	c := host.Tool("dnf", "-q", "-y", "--setopt=reposdir="+string(r.Folder), "--repo="+id, "--refresh", "makecache")
	if r.SkipIfUnavailable == nil {
		// The host's default may be to pass over a failure.
		c.Args = append(c.Args, "--setopt="+id+".skip_if_unavailable=0")
	}
	return resource.Step{
		Changes: []event.Change{{Property: "metadata", To: "fetched"}},
		Apply:   func() error { return ctx.Host.Do(ctx, c) },
		Pretend: func() { packages.PretendNewSources(ctx.Host, packages.RPMDatabase) },
	}
}
