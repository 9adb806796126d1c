package archive

import (
	"archive/zip"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strings"
	"testing"

	"agentd/converger/internal/host"
)

func TestZipNamesAndModes(t *testing.T) {
	const unix, macOS = 3 << 8, 19 << 8
	unicodeName := func(of, name string) []byte {
		field := binary.LittleEndian.AppendUint32([]byte{0x75, 0x70, byte(5 + len(name)), 0, 1}, crc32.ChecksumIEEE([]byte(of)))
		return append(field, name...)
	}
	for _, c := range []struct {
		header        zip.FileHeader
		content, want string
	}{
		{zip.FileHeader{Name: `app\bin\run.txt`}, "", "app/ 755, app/bin/ 755, app/bin/run.txt 644"},
		{zip.FileHeader{Name: `.\app\empty\`}, "", "app/ 755, app/empty/ 755"},
		{zip.FileHeader{Name: `a\x2db.slice`, CreatorVersion: unix}, "", `a\x2db.slice 644`},
		{zip.FileHeader{Name: "d/", CreatorVersion: unix}, "", "d/ 755"},
		{zip.FileHeader{Name: "Gr\x81\xe1e", NonUTF8: true}, "", "Grüße 644"},
		{zip.FileHeader{Name: "Grüße", NonUTF8: true}, "", "Grüße 644"},
		{zip.FileHeader{Name: "caf\xe9", NonUTF8: true, CreatorVersion: unix}, "", "caf\xe9 644"},
		{zip.FileHeader{Name: "\xa4\xa0", NonUTF8: true, Extra: unicodeName("\xa4\xa0", "да")}, "", "да 644"},
		{zip.FileHeader{Name: "renamed", Extra: unicodeName("old", "да")}, "", "renamed 644"},
		{zip.FileHeader{Name: "__MACOSX/app/", CreatorVersion: macOS}, "", "__MACOSX/ 755, __MACOSX/app/ 755"},
		{zip.FileHeader{Name: "._f", CreatorVersion: macOS}, "\x00\x05\x16\x07\x00\x02", "._f 644"},
		{zip.FileHeader{Name: `a\..\..\x`}, "", "outside the destination"},
		{zip.FileHeader{Name: `\x`}, "", "outside the destination"},
		{zip.FileHeader{Name: `C:\x`}, "", "outside the destination"},
		{zip.FileHeader{Name: "x", Extra: unicodeName("x", "../x")}, "", "outside the destination"},
		{zip.FileHeader{Name: "x", Flags: zipEncrypted}, "", "without a password"},
	} {
		var packed strings.Builder
		writer := zip.NewWriter(&packed)
		content, err := writer.CreateHeader(&c.header)
		if err == nil {
			_, err = content.Write([]byte(c.content))
		}
		if err != nil || writer.Close() != nil {
			t.Fatal(err)
		}
		members, err := Scan(t.Context(), host.Text(packed.String()), 0)
		var listed []string
		for _, m := range members {
			if m.Kind == host.Directory {
				m.Path += "/"
			}
			listed = append(listed, fmt.Sprintf("%s %o", m.Path, m.Mode))
		}
		if got := strings.Join(listed, ", "); err == nil && got != c.want || err != nil && !strings.HasSuffix(err.Error(), c.want) {
			t.Errorf("%q: got %q, %v; want %q", c.header.Name, got, err, c.want)
		}
	}
}
