package builtin

import (
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"agentd/converger/internal/packages"
	"agentd/converger/internal/pretend"
)

func TestRepositoryDownloadsItsKeyOnce(t *testing.T) {
	key, err := os.ReadFile("../packages/testdata/key.asc")
	must(t, err)
	m := pretend.New()
	apt := m.WithApt()
	downloads := 0
	m.Web = func(*http.Request) *http.Response {
		downloads++
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(string(key)))}
	}
	source := declared{"apt_repository", "shop", props{"uri": "https://shop.example/apt", "components": "main", "key": "470B104F208B979D", "distribution": "stable"}}

	// A fetch of the lists that fails is tried again in the next run.
	if _, err := newRunOn(t, m).apply(source); err == nil || !strings.Contains(err.Error(), "update exited with status 100") {
		t.Fatalf("got %v", err)
	}
	apt.Remote = map[string]pretend.Repository{"https://shop.example/apt": pretend.NewRepository(pretend.Package{Name: "shop", Version: "1"})}
	changes, err := newRunOn(t, m).apply(source)
	if err != nil || len(changes) != 1 || changes[0].Property != "package lists" {
		t.Fatalf("got %v, %v", changes, err)
	}
	wouldInstall(packages.Apt, "shop", "1")(t, m)
	list, err := m.ReadFile("/etc/apt/sources.list.d/shop.list")
	if string(list) != "deb [signed-by=/etc/apt/keyrings/shop.gpg] https://shop.example/apt stable main\n" {
		t.Errorf("the source is %q, %v", list, err)
	}

	downloads = 0
	if changes, err := newRunOn(t, m).apply(source); changes != nil || err != nil || downloads > 0 {
		t.Errorf("a further run gives %v, %v after %d downloads", changes, err, downloads)
	}
	source.props["key"] = "0123456789ABCDEF"
	if _, err := newRunOn(t, m).apply(source); err == nil || !strings.Contains(err.Error(), "the keyserver sent the key BDC1") {
		t.Errorf("another key than was asked for gives %v", err)
	}
}

func TestChangeThatWouldBreakAptIsTakenBack(t *testing.T) {
	for path, d := range map[string]declared{
		"/etc/apt/sources.list.d/twin.list": {"apt_repository", "twin", props{"uri": "file:/srv/debs", "distribution": "./", "trusted": true}},
		"/etc/apt/preferences.d/bad.pref":   {"apt_preference", "bad", props{"glob": "/(/", "pin": "version 1", "pin_priority": int64(700)}},
	} {
		m := pretend.New()
		aptFamily.with(sourceText("/etc/apt/sources.list", "deb [trusted=no] file:/srv/debs ./\n"))(t, m)
		if _, err := newRunOn(t, m).apply(d); err == nil || !strings.HasPrefix(err.Error(), "apt objects to the change") {
			t.Errorf("%s gives %v", d.kind, err)
		}
		lacksFiles(path)(t, m)
	}
}

func TestOnlyOverlappingPinsAreRivals(t *testing.T) {
	for pin, rivals := range map[string]int{"version 2.1": 1, "version 3": 0} {
		m := pretend.New()
		aptFamily.with(
			offering(pretend.Package{Name: "hello", Version: "2.1"}, pretend.Package{Name: "hello", Version: "3"}),
			sourceText("/etc/apt/preferences", "Package: hel*\nPin: version 2.*\nPin-Priority: 100\n"),
		)(t, m)
		r := newRunOn(t, m)
		_, err := r.apply(declared{"apt_preference", "hello", props{"pin": pin, "pin_priority": int64(700)}})
		must(t, err)
		if len(r.logged) != rivals {
			t.Errorf("the pin %q logs %q", pin, r.logged)
		}
	}
}

func TestYumRepositoryWarnsOfAnEarlierDefinition(t *testing.T) {
	m := pretend.New()
	dnfFamily.with(offeringAt("file:///srv/rpms"), sourceText("/etc/yum.repos.d/a.repo", "[t]\nbaseurl=file:///srv/rpms\n"))(t, m)
	r := newRunOn(t, m)
	_, err := r.apply(declared{"yum_repository", "t", props{"baseurl": "file:///srv/other"}})
	must(t, err)
	if !slices.ContainsFunc(r.logged, func(line string) bool {
		return strings.Contains(line, "a.repo:1 also defines the repository t, and wins")
	}) {
		t.Errorf("it logs %q", r.logged)
	}
}

func TestAnswersAreSetOnlyBeforeAnInstallation(t *testing.T) {
	m := pretend.New()
	aptFamily.with(offering(pretend.Package{Name: "hello", Version: "1"}))(t, m)
	for range 2 {
		_, err := newRunOn(t, m).apply(declared{"package", "hello", props{"response_file": "other.j2"}})
		must(t, err)
	}
	if got := m.WithApt().Preseeded; got != "other" {
		t.Errorf("debconf was given %q", got)
	}
}
