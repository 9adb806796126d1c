package archive

import (
	"archive/tar"
	"strings"
	"testing"

	"agentd/converger/internal/host"
)

func TestScanRefusesWhatCouldLeaveTheDestination(t *testing.T) {
	file := func(name string) tar.Header { return tar.Header{Name: name} }
	link := func(name, to string) tar.Header {
		return tar.Header{Name: name, Linkname: to, Typeflag: tar.TypeSymlink}
	}
	for _, c := range []struct {
		strip   int
		members []tar.Header
		refusal string
	}{
		{0, []tar.Header{file("a/../../x")}, "outside"},
		{0, []tar.Header{file("/x")}, "outside"},
		{0, []tar.Header{link("l", "/x")}, "outside"},
		{0, []tar.Header{link("a/l", "../..")}, "outside"},
		{1, []tar.Header{link("a/l", "../x")}, "outside"},
		{0, []tar.Header{link("here", "."), link("l", "here/..")}, "outside"},
		{0, []tar.Header{link("l", "d"), file("l/x")}, "both a link and a directory"},
		{0, []tar.Header{{Name: "h", Linkname: "../x", Typeflag: tar.TypeLink}}, "outside"},
		{0, []tar.Header{{Name: "h", Linkname: "x", Typeflag: tar.TypeLink}}, "hard link"},
		{0, []tar.Header{link("a/l", "../x"), {Name: "h", Linkname: "a/l", Typeflag: tar.TypeLink}}, "outside"},
		{0, []tar.Header{file("d/x"), link("d", ".")}, "both a directory and a link"},
		{0, []tar.Header{file("f"), link("f", "d"), file("f/x")}, "both a link and a directory"},
		{0, []tar.Header{{Name: "p", Typeflag: tar.TypeFifo}}, "only files"},
		{0, []tar.Header{link("a/l", "../x"), file("./x"), file("x")}, ""},
	} {
		var packed strings.Builder
		writer := tar.NewWriter(&packed)
		for _, header := range c.members {
			if err := writer.WriteHeader(&header); err != nil {
				t.Fatal(err)
			}
		}
		_, err := Scan(t.Context(), host.Text(packed.String()), c.strip)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%v: got %v, want %q", c.members, err, c.refusal)
		}
	}
}
