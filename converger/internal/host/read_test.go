package host

import (
	"io"
	"testing"
)

// Without this, a zip file would be loaded whole.
func TestAFileThatWasOpenedCanBeReadAtAnOffset(t *testing.T) {
	h := sandbox(t, "printf hello > f")
	content, err := h.Read(inspect(t, h, "f"), 0)
	must(t, err)
	file, err := content.Open()
	must(t, err)
	defer file.Close()
	piece := make([]byte, 2)
	if _, err := file.(io.ReaderAt).ReadAt(piece, 3); err != nil || string(piece) != "lo" {
		t.Errorf("got %q, %v", piece, err)
	}
}
