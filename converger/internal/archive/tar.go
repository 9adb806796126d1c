package archive

import (
	"archive/tar"
	"cmp"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"agentd/converger/internal/host"
)

// GNU tar writes these kinds of entry with --label and --listed-incremental.
const (
	typeGNUVolumeLabel = 'V'
	typeGNUDumpDir     = 'D'
)

func walkTar(plain io.Reader, visit Visitor) error {
	members := tar.NewReader(plain)
	for index := 0; ; index++ {
		header, err := members.Next()
		switch {
		case errors.Is(err, io.EOF):
			return checkEnd(plain)
		case index == 0 && (errors.Is(err, tar.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF)):
			return errors.New("it is neither a zip file nor a tar file that is plain or packed with gzip, bzip2, xz or zstd")
		case err != nil && index == 0:
			return fmt.Errorf("it cannot be decompressed (%w); if it is not damaged, pack it again with the compressor's default settings", err)
		case err != nil:
			return err
		}
		m := Member{Index: index, Path: header.Name, Kind: host.Device, Mode: uint32(header.Mode & 0o7777), Modified: header.ModTime}
		switch header.Typeflag {
		case tar.TypeXGlobalHeader, typeGNUVolumeLabel:
			continue
		case tar.TypeReg, tar.TypeCont, tar.TypeGNUSparse:
			m.Kind, m.Sparse = host.File, isSparse(header)
		case tar.TypeLink:
			m.Kind, m.Target = host.File, cmp.Or(header.Linkname, ".")
		case tar.TypeSymlink:
			m.Kind, m.Target = host.Symlink, header.Linkname
		case tar.TypeDir, typeGNUDumpDir:
			m.Kind = host.Directory
		}
		if err := visit(m, members); err != nil {
			return err
		}
	}
}

func isSparse(header *tar.Header) bool {
	return header.Typeflag == tar.TypeGNUSparse || header.PAXRecords["GNU.sparse.realsize"] != "" || header.PAXRecords["GNU.sparse.size"] != ""
}

// checkEnd reads on past the last member, because a compressed stream's checksum is at its very
// end. What follows the last stream is ignored, as tar does: bsdtar pads its output with zeros.
func checkEnd(plain io.Reader) error {
	_, err := io.Copy(io.Discard, plain)
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, zstd.ErrMagicMismatch) || errors.Is(err, bzip2.StructuralError("bad magic value in continuation file")) {
		return nil
	}
	return err
}
