package packages

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"agentd/converger/internal/system"
)

func stanza(name, status, architecture, version string) string {
	return "Package: " + name + "\nStatus: " + status + "\nMaintainer: m\nArchitecture: " + architecture + "\nMulti-Arch: same\nVersion: " + version +
		"\nDescription: d\n Version: 9\n .\n Status: purge ok not-installed\n\n"
}

var dpkgStatus = stanza("broken", "install reinstreq half-installed", "amd64", "1") +
	stanza("dpkg", "install ok installed", "amd64", "1.21") +
	"Package: held\nStatus: hold ok not-installed\nArchitecture: amd64\n\n" +
	stanza("left", "deinstall ok config-files", "amd64", "2") +
	stanza("lib", "hold ok installed", "amd64", "1:2.0~rc1-3") +
	stanza("lib", "install ok unpacked", "i386", "1:2.0~rc1-3")

func dpkgFolderWith(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	if err := os.Mkdir(folder+"/updates", 0o755); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestStatusFileAgreesWithDpkgQuery(t *testing.T) {
	if _, err := exec.LookPath("dpkg-query"); err != nil {
		t.Skip("this machine has no dpkg-query")
	}
	own, _ := os.ReadFile(dpkgFolder + "/status")
	for _, status := range []string{dpkgStatus, string(own)} {
		if status == "" {
			continue
		}
		folder := dpkgFolderWith(t, map[string]string{"status": status})
		said, err := exec.Command(listDpkg[0], append([]string{"--admindir", folder}, listDpkg[1:]...)...).Output()
		if err != nil {
			t.Fatal(err)
		}
		read, ok := readDpkgStatus(system.Local(), folder)
		got, gotErr := parseDpkg(read)
		want, wantErr := parseDpkg(string(said))
		if !ok || gotErr != nil || wantErr != nil || len(want.entries) == 0 || !reflect.DeepEqual(got, want) {
			t.Errorf("the file gives %v, %v, %v\ndpkg-query gives %v, %v", got, ok, gotErr, want, wantErr)
		}
	}
}

func TestUnusualStatusIsLeftToDpkgQuery(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"a journal":          {"status": dpkgStatus, "updates/0000": stanza("lib", "purge ok half-installed", "amd64", "1")},
		"no file":            {},
		"an empty file":      {"status": ""},
		"a file cut short":   {"status": dpkgStatus[:len(dpkgStatus)-10]},
		"two stanzas in one": {"status": strings.Replace(dpkgStatus, "\n\n", "\n", 1)},
		"a stray line":       {"status": "stray\n" + dpkgStatus},
		"another spelling":   {"status": strings.Replace(dpkgStatus, "Version", "version", 1)},
		"more blanks":        {"status": strings.Replace(dpkgStatus, "Version:", "Version: ", 1)},
	} {
		if list, ok := readDpkgStatus(system.Local(), dpkgFolderWith(t, files)); ok {
			t.Errorf("with %s, it read %q", name, list)
		}
	}
	for _, variable := range []string{"DPKG_ADMINDIR", "DPKG_ROOT"} {
		sys, err := system.LocalWith(map[string]string{variable: "/elsewhere"})
		if err != nil {
			t.Fatal(err)
		}
		if _, ok := readDpkgStatus(sys, dpkgFolderWith(t, map[string]string{"status": dpkgStatus})); ok {
			t.Errorf("it read the file in spite of %s", variable)
		}
	}
}
